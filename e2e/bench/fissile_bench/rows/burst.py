"""A burst of short calls at a cold function."""

import time
from collections.abc import Iterator

from fissile_bench.bench import Bench
from fissile_bench.calls import at_once
from fissile_bench.figure import Figure

CALLS, MILLISECONDS, POOL = 100, 50, 3


def measure(bench: Bench) -> Iterator[Figure]:
    times, pods, failures = [], 0, 0
    for _ in range(bench.size(1, 1, 3)):
        bench.cluster.clear()
        environment = bench.environment(POOL)
        function = bench.function(environment)
        bench.wait_routed(function)
        bench.wait_pool(environment, POOL)
        slowest, failed = at_once(bench.router, [f"/{function}?sleep={MILLISECONDS}"] * CALLS)
        times.append(slowest / 1000)
        failures += failed
        # Pods may be labelled after they are loaded.
        time.sleep(1)
        pods = max(pods, len(bench.cluster.find("Pod", f"functionName={function}")))
    yield Figure(
        f"{CALLS} calls of {MILLISECONDS} ms at a cold function, pool of {POOL}",
        "s",
        times,
        {f"{POOL} pods, by arithmetic": [CALLS * MILLISECONDS / POOL / 1000]},
        f"at most {pods} pods; {failures} failed",
    )
