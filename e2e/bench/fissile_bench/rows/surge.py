"""Many more cold starts at once than the pool has pods, with a pod each and on an infinite Environment."""

import time
from collections.abc import Iterator

from fissile_bench.bench import RUNTIME_PORT, Bench
from fissile_bench.calls import at_once, status_of
from fissile_bench.cluster import in_parallel, wait_until
from fissile_bench.figure import Figure
from fissile_bench.node import wait_for_calm

POOL = 3
NODE_CODE = "module.exports = async () => ({ status: 200, body: 'ok' });\nmodule.exports.main = module.exports;\n"


def bare_pods(bench: Bench, count: int) -> float:
    """The seconds until that many pods of the Python image answer."""
    app, answering = bench.name(), set[str]()

    def all_answer() -> bool:
        hosts = {pod["status"].get("podIP") for pod in bench.cluster.find("Pod", f"app={app}")} - {None} - answering
        answering.update(host for host in hosts if status_of(f"{host}:{RUNTIME_PORT}", "/healthz") == 200)
        return len(answering) == count

    wait_for_calm(bench.size(0, 10, 10))
    began = time.monotonic()
    in_parallel(lambda _: bench.pod(bench.images.python, {}, app), range(count))
    wait_until("the bare pods", all_answer, pause=0.25)
    return time.monotonic() - began


def slowest_call(bench: Bench, count: int, shared: bool, is_node: bool = False) -> float:
    environment = bench.environment(POOL, bench.images.node if is_node else bench.images.python, shared=shared)
    package = bench.package(environment, NODE_CODE) if is_node else None
    functions = [bench.function(environment, secret=True, package=package) for _ in range(count)]
    bench.wait_routed(*functions)
    bench.wait_pool(environment, 1 if shared else POOL)
    wait_for_calm(bench.size(0, 10, 10))
    milliseconds, failed = at_once(bench.router, [f"/{function}" for function in functions])
    if failed:
        raise RuntimeError(f"{failed} calls failed")
    return milliseconds / 1000


def measure(bench: Bench) -> Iterator[Figure]:
    count = bench.size(5, 30, 30)
    bare, single, shared, node = [], [], [], []
    for _ in range(bench.size(1, 1, 3)):
        with bench.apart() as apart:
            bare.append(bare_pods(apart, count - POOL))
        with bench.apart() as apart:
            single.append(slowest_call(apart, count, shared=False))
        with bench.apart() as apart:
            shared.append(slowest_call(apart, count, shared=True))
        with bench.apart() as apart:
            node.append(slowest_call(apart, count, shared=True, is_node=True))
    title = f"{count} Python functions called at once"
    yield Figure(f"{title} on a pool of {POOL}, the slowest", "s", single, {f"{count - POOL} bare pods": bare})
    yield Figure(f"{title} on an infinite Environment", "s", shared, {"a pod each": single})
    yield Figure(f"{count} Node.js functions called at once on an infinite Environment", "s", node)
