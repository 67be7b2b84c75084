"""A warm private call against a public one, both made from the calling function's pod."""

from collections.abc import Iterator

from fissile_bench.bench import Bench
from fissile_bench.calls import Connection, wrk
from fissile_bench.figure import Figure
from fissile_bench.node import Processes

PRIVATE_PORT = 8890


def measure(bench: Bench) -> Iterator[Figure]:
    environment = bench.environment(1)
    caller = bench.function(environment, idletimeout=3600)
    callee = bench.function(environment, requestsPerPod=1000, concurrency=1, idletimeout=3600, allowCallers=[caller])
    bench.wait_routed(caller, callee)
    with Connection(bench.router) as connection:
        for function in (caller, callee):
            connection.call(f"/{function}")
    pod = bench.cluster.ready_pods(f"functionName={caller}", 1)[0]
    bench.wait_pool(environment, 1)

    service = bench.cluster.get("Service", "router-private", bench.platform)["spec"]["clusterIP"]
    ways = {
        "private": (f"{service}:{PRIVATE_PORT}", f"/{pod['metadata']['uid']}/{callee}"),
        "public": (bench.router, f"/{callee}"),
    }
    latencies: dict[str, list[float]] = {way: [] for way in ways}
    failures = 0
    with Processes([pod]).network():
        for _ in range(bench.size(1, 5, 15)):
            for way, (address, path) in ways.items():
                load = wrk(address, path, 1, 1)
                latencies[way].append(load.median_micros)
                failures += load.failures
    yield Figure("A lone warm private call", "µs", latencies.pop("private"), latencies, f"{failures} failed")
