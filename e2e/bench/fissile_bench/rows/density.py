"""A thousand loaded Python functions on an infinite Environment, against a pod for each."""

import time
from collections.abc import Iterator

from fissile_bench.bench import Bench
from fissile_bench.calls import Connection
from fissile_bench.cluster import Json, in_parallel
from fissile_bench.figure import Figure, number
from fissile_bench.node import Processes, wait_for_calm


def load(bench: Bench, count: int, shared: bool) -> tuple[list[str], list[Json]]:
    """The functions, and the pods that they are loaded in."""
    environment = bench.environment(1, bench.images.python, shared=shared)
    functions = in_parallel(lambda _: bench.function(environment, idletimeout=3600), range(count))
    bench.wait_routed(*functions[-8:])
    call_each(bench, functions)
    selector = f"environmentName={environment}" + ("" if shared else ",functionName")
    wait_for_calm(bench.size(0, 20, 20))
    return functions, bench.cluster.ready_pods(selector, 1 if shared else count)


def call_each(bench: Bench, functions: list[str]) -> list[float]:
    with Connection(bench.router) as connection:
        return [connection.call(f"/{function}") for function in functions]


def measure(bench: Bench) -> Iterator[Figure]:
    with bench.apart() as apart:
        _, pods = load(apart, bench.size(1, 5, 10), shared=False)
        with_pod = [Processes([pod]).pss_mib() for pod in pods]

    count = bench.size(5, 200, 1000)
    functions, pods = load(bench, count, shared=True)
    processes, seconds = Processes(pods), bench.size(1, 5, 10)
    title, note = f"{count:,} loaded Python functions", f"in {len(pods)} pods, which are counted"
    yield Figure(
        f"Memory (PSS) for each of {title}", "MiB", [processes.pss_mib() / count], {"a pod each": with_pod}, note
    )
    before = processes.cpu_seconds()
    time.sleep(seconds)
    yield Figure(f"CPU of {title} at rest", "% of a core", [(processes.cpu_seconds() - before) / seconds * 100])
    times = call_each(bench, functions)
    yield Figure(f"A call of one of {title}", "ms", times, note=f"the slowest took {number(max(times))}")
