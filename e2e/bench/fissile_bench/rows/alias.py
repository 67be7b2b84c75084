"""A warm call through an alias against a plain one, and the pods of idle versions."""

from collections.abc import Iterator

from fissile_bench.bench import SIDECAR, Bench
from fissile_bench.calls import Connection, wrk
from fissile_bench.figure import Figure
from fissile_bench.node import Processes
from fissile_bench.rows.warm import CONNECTIONS, Contestant

VERSIONS = 11


def publish(bench: Bench, name: str) -> None:
    """Publishes `VERSIONS` versions, and routes `/<name>-prod` to the first through an alias."""
    function = bench.cluster.get("Function", name)
    for sequence in range(1, VERSIONS + 1):
        version = {"functionName": name, "functionUID": function["metadata"]["uid"], "sequence": sequence}
        version |= {"snapshot": function["spec"], "packageDigest": f"sha256:{'0' * 64}"}
        bench.cluster.create("FunctionVersion", f"{name}-v{sequence}", {"spec": version})
    bench.cluster.create("FunctionAlias", f"{name}.prod", {"spec": {"functionName": name, "version": f"{name}-v1"}})
    route = {"relativeurl": f"/{name}-prod", "methods": ["GET"], "functionref": {"name": name, "alias": "prod"}}
    bench.cluster.create("HTTPTrigger", f"{name}-prod", {"spec": route})


def measure(bench: Bench) -> Iterator[Figure]:
    environment = bench.environment(1)
    function = bench.function(environment, requestsPerPod=1000, concurrency=1, idletimeout=3600)
    publish(bench, function)
    routes = {"alias": f"{function}-prod", "plain": function}
    bench.wait_routed(*routes.values())
    with Connection(bench.router) as connection:
        for route in routes.values():
            connection.call(f"/{route}")
    processes = [
        bench.platform_processes(),
        Processes(bench.cluster.ready_pods(f"functionName={function}", 2), SIDECAR),
    ]
    bench.wait_pool(environment, 1)

    cpu: dict[str, list[float]] = {name: [] for name in routes}
    for _ in range(bench.size(1, 3, 7)):
        for name, route in routes.items():
            contestant = Contestant(bench.router, f"/{route}", processes)
            before = contestant.cpu_seconds()
            load = wrk(contestant.address, contestant.path, CONNECTIONS, bench.size(1, 2, 5))
            cpu[name].append((contestant.cpu_seconds() - before) / load.calls * 1e6)
    yield Figure("Platform CPU for a warm call through an alias", "µs", cpu.pop("alias"), cpu)

    label = "fission.io/function-version"
    idle = bench.cluster.find("Pod", f"functionName={function},{label},{label}!={function}-v1")
    yield Figure(f"Pods of {VERSIONS - 1} idle versions", "pods", [len(idle)])
