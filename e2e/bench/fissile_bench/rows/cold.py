"""Cold starts from a full pool, one at a time, against the floor."""

import json
import statistics
import time
from collections.abc import Iterator

from fissile_bench.bench import CODE, Bench
from fissile_bench.calls import Connection
from fissile_bench.figure import Figure
from fissile_bench.node import wait_for_calm

LOAD = json.dumps(
    {"filepath": "/code/main", "functionName": "main", "url": "", "FunctionMetadata": {}, "envVersion": 3}
)


def floor(address: str) -> float:
    """The load request and the first call, each on a new connection, straight to a runtime."""
    began = time.perf_counter()
    with Connection(address) as connection:
        connection.call("/v2/specialize", "POST", LOAD)
    with Connection(address) as connection:
        connection.call("/")
    return (time.perf_counter() - began) * 1000


def cold_starts(bench: Bench, image: str, count: int) -> tuple[list[float], list[float]]:
    """The times through the platform, and on the floor. Both meet a fresh runtime on a calm node."""
    pool = bench.size(1, 3, 10)
    environment, code = bench.environment(pool, image), bench.name()
    bench.cluster.create("ConfigMap", code, {"data": {"main": CODE}})
    functions = [bench.function(environment, secret=True, idletimeout=3600) for _ in range(count)]
    bench.wait_routed(*functions)
    starts, floors = [], []
    for function in functions:
        bare = bench.runtime_address(bench.pod(image, {"/code": code}))
        bench.wait_pool(environment, pool)
        # Short, since every sample pays for it and calm may never come.
        wait_for_calm(bench.size(0, 5, 5))
        floors.append(floor(bare))
        with Connection(bench.router) as connection:
            connection.call("/router-healthz")
            time.sleep(0.2)
            starts.append(connection.call(f"/{function}"))
    return starts, floors


def measure(bench: Bench) -> Iterator[Figure]:
    for runtime, image, count in [
        ("compiled", bench.images.compiled, bench.size(2, 10, 30)),
        ("Python", bench.images.python, bench.size(1, 3, 10)),
    ]:
        starts, floors = cold_starts(bench, image, count)
        yield Figure(f"Cold start with a Secret, {runtime} runtime", "ms", starts, {"floor": floors})
        yield Figure(f"The platform's part of it, {runtime}", "ms", [it - statistics.median(floors) for it in starts])
