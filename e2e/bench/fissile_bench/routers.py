"""Warm calls through routers with different settings, side by side.

The machine's speed drifts by more than such a setting costs. So each gets a router of its own, and they take turns.
What a call costs also jumps whenever the scheduler puts its router on the core of the caller, the runtime or a
collector. So the routers get one core, and those get the others.
"""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fissile_bench.bench import Bench
from fissile_bench.calls import status_of, wrk
from fissile_bench.cluster import Json, is_ready, wait_until
from fissile_bench.node import Processes
from fissile_bench.rows.warm import CONNECTIONS, Contestant, platform

PUBLIC_PORT = 8888
CORES = os.sched_getaffinity(0)
ROUTER_CORES = {max(CORES)}
OTHER_CORES = CORES - ROUTER_CORES or CORES


@dataclass(frozen=True)
class Comparison:
    # The microseconds for a call, by the name of the settings.
    cpu: dict[str, list[float]]
    failures: int


@contextlib.contextmanager
def on_other_cores() -> Iterator[None]:
    """For the programs that are started meanwhile."""
    os.sched_setaffinity(0, OTHER_CORES)
    try:
        yield
    finally:
        os.sched_setaffinity(0, CORES)


@contextlib.contextmanager
def extra_router(bench: Bench, variables: dict[str, str]) -> Iterator[Json]:
    """A pod like the install's routers, with these variables, that no Service leads to."""
    deployment = bench.cluster.request("GET", f"/apis/apps/v1/namespaces/{bench.platform}/deployments/router")
    spec, name = deployment["spec"]["template"]["spec"], bench.name()
    container = spec["containers"][0]
    kept = [it for it in container["env"] if it["name"] not in variables and not it["name"].startswith("OTEL_")]
    container["env"] = kept + [{"name": key, "value": value} for key, value in variables.items()]
    pods = f"/api/v1/namespaces/{bench.platform}/pods"
    bench.cluster.request("POST", pods, {"metadata": {"name": name}, "spec": spec})

    def when_ready() -> Json | None:
        pod = bench.cluster.get("Pod", name, bench.platform)
        return pod if is_ready(pod) else None

    try:
        yield wait_until("a further router", when_ready)
    finally:
        bench.cluster.request("DELETE", f"{pods}/{name}")


def compare(bench: Bench, routers: dict[str, Json]) -> Comparison:
    # Its processes are those of all pods in the install's namespace, so of these routers too.
    usual = platform(bench, bench.images.compiled)
    Processes(routers.values()).pin(ROUTER_CORES)
    Processes(bench.cluster.find("Pod", "functionName")).pin(OTHER_CORES)
    contestants = {
        name: replace(usual, address=f"{pod['status']['podIP']}:{PUBLIC_PORT}") for name, pod in routers.items()
    }
    for contestant in contestants.values():

        def answers(contestant: Contestant = contestant) -> bool:
            return status_of(contestant.address, contestant.path) == 200

        wait_until("the function", answers)
    cpu: dict[str, list[float]] = {name: [] for name in routers}
    failures = 0
    for _ in range(bench.size(1, 4, 12)):
        for name, contestant in contestants.items():
            # The function's slots move to this router first.
            failures += wrk(contestant.address, contestant.path, CONNECTIONS, 1).failures
            before = contestant.cpu_seconds()
            load = wrk(contestant.address, contestant.path, CONNECTIONS, 2)
            cpu[name].append((contestant.cpu_seconds() - before) / load.calls * 1e6)
            failures += load.failures
    return Comparison(cpu, failures)
