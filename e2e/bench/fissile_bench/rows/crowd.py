"""Many different cold starts at once."""

from collections.abc import Iterator

from fissile_bench.bench import Bench
from fissile_bench.calls import at_once
from fissile_bench.figure import Figure


def measure(bench: Bench) -> Iterator[Figure]:
    count = bench.size(3, 20, 20)
    times, failures = [], 0
    for _ in range(bench.size(1, 1, 3)):
        bench.cluster.clear()
        environment = bench.environment(count)
        functions = [bench.function(environment, secret=True) for _ in range(count)]
        bench.wait_routed(*functions)
        bench.wait_pool(environment, count)
        slowest, failed = at_once(bench.router, [f"/{function}" for function in functions])
        times.append(slowest)
        failures += failed
    yield Figure(f"{count} cold starts at once, the slowest", "ms", times, note=f"{failures} failed")
