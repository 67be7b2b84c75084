"""Cold starts and warm calls of Node.js, a Go program, and Python's WSGI and ASGI applications."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fissile_bench.bench import RUNTIME_PORT, Bench
from fissile_bench.calls import Connection
from fissile_bench.cluster import wait_until
from fissile_bench.figure import Figure
from fissile_bench.node import wait_for_calm
from fissile_bench.rows.warm import Contestant, race

NODE = "module.exports = async () => ({ status: 200, body: 'ok' });\n"
GO = """package main

import ("net/http"; "os")

func main() {
	ok := func(w http.ResponseWriter, _ *http.Request) { w.Write([]byte("ok")) }
	panic(http.ListenAndServe(":"+os.Getenv("PORT"), http.HandlerFunc(ok)))
}
"""
WSGI = """
def main(environ, start_response):
    start_response("200 OK", [("Content-Length", "2")])
    return [b"ok"]
"""
ASGI = """
async def main(scope, receive, send):
    if scope["type"] == "http":
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"2")]})
        await send({"type": "http.response.body", "body": b"ok"})
"""


@dataclass(frozen=True)
class Runtime:
    name: str
    image: str
    code: str
    builder: str | None = None


def deploy(bench: Bench, runtime: Runtime) -> tuple[list[float], Contestant, Contestant]:
    """Cold starts from a full pool. Then the last function, which is warm, through the router and directly."""
    pool = bench.size(1, 3, 3)
    environment = bench.environment(pool, runtime.image, runtime.builder)
    # One for all the functions, so that it is built once.
    package = bench.package(environment, runtime.code, "source" if runtime.builder else "deployment")

    def is_ready() -> bool:
        status = bench.cluster.get("Package", package).get("status", {})
        if status.get("buildstatus") == "failed":
            raise RuntimeError(f"the build failed: {status.get('buildlog')}")
        return status.get("buildstatus") in ("none", "succeeded")

    wait_until(f"the Package of {runtime.name}", is_ready)
    settings = {"requestsPerPod": 1000, "concurrency": 1, "idletimeout": 3600}
    functions = [bench.function(environment, True, package, **settings) for _ in range(bench.size(1, 3, 10))]
    bench.wait_routed(*functions)
    starts = []
    for function in functions:
        bench.wait_pool(environment, pool)
        wait_for_calm(bench.size(0, 5, 5))
        with Connection(bench.router) as connection:
            connection.call("/router-healthz")
            time.sleep(0.2)
            starts.append(connection.call(f"/{function}"))
    bench.wait_pool(environment, pool)
    [pod] = bench.cluster.ready_pods(f"functionName={functions[-1]}", 1)
    direct = Contestant(f"{pod['status']['podIP']}:{RUNTIME_PORT}", "/", [])
    return starts, Contestant(bench.router, f"/{functions[-1]}", []), direct


def compare(bench: Bench, runtime: Runtime, fission_image: str | None) -> Iterator[Figure]:
    starts, routed, direct = deploy(bench, runtime)
    baselines, contestants = {}, {"platform": routed, "direct": direct}
    if fission_image:
        name = "Fission's server"
        theirs = deploy(bench, replace(runtime, image=fission_image))
        baselines[name], contestants[name], contestants[f"{name}, direct"] = theirs
    yield Figure(f"Cold start with a Secret, {runtime.name} runtime", "ms", starts, baselines)
    yield from race(contestants, bench.size(1, 1, 7 if fission_image else 3), bench.size(1, 2, 5), runtime.name)


def measure(bench: Bench) -> Iterator[Figure]:
    images = bench.images
    for runtime, fission_image in [
        (Runtime("Node.js", images.node, NODE), images.fission_node),
        (Runtime("binary", images.binary, GO, images.go_builder), None),
        (Runtime("Python WSGI", images.python, WSGI), None),
        (Runtime("Python ASGI", images.python, ASGI), None),
    ]:
        with bench.apart() as part:
            yield from compare(part, runtime, fission_image)
