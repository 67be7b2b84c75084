"""Far more callers than a function can serve."""

import time
from collections.abc import Iterator

from fissile_bench.bench import Bench
from fissile_bench.calls import wrk
from fissile_bench.figure import Figure

CALLERS, PODS, MILLISECONDS = 500, 4, 5


def measure(bench: Bench) -> Iterator[Figure]:
    environment = bench.environment(PODS)
    function = bench.function(environment, concurrency=PODS)
    bare = bench.runtime_address(bench.pod(bench.images.compiled, {}))
    bench.wait_routed(function)
    bench.wait_pool(environment, PODS)
    path = f"/{function}?sleep={MILLISECONDS}"
    wrk(bench.router, path, CALLERS, 2)
    bench.wait_pool(environment, PODS)
    loads, direct = [], []
    for _ in range(bench.size(1, 2, 5)):
        time.sleep(0.5)
        direct.append(PODS * wrk(bare, path, 1, 1).rate)
        loads.append(wrk(bench.router, path, CALLERS, bench.size(2, 3, 10)))
    pods = len(bench.cluster.find("Pod", f"functionName={function}"))
    yield Figure(
        f"{CALLERS} callers on {PODS} pods that take one {MILLISECONDS} ms call at a time",
        "/s",
        [load.rate for load in loads],
        {"ceiling": [PODS * 1000 / MILLISECONDS], "direct": direct},
        f"{pods} pods; {sum(load.failures for load in loads)} failed",
    )
