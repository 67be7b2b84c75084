"""Thousands of Functions with their Packages and routes (optional; restarts the operator)."""

import socket
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass

from fissile_bench.bench import Bench
from fissile_bench.calls import PATIENCE, Connection, scrape, wrk
from fissile_bench.cluster import in_parallel, is_ready, wait_until
from fissile_bench.figure import Figure, number
from fissile_bench.node import Processes, wait_for_calm
from fissile_bench.rows.cold import cold_starts

OPTIONAL = True
KINDS = ("Package", "Function", "HTTPTrigger")
ROUTER_PORT = 8888
LEAST_SERIES_BYTES = 1000


@dataclass(frozen=True)
class Latencies:
    cold: list[float]
    warm: list[float]
    new_route: list[float]


def latencies(bench: Bench, environment: str) -> Latencies:
    function = bench.function(environment)
    bench.wait_routed(function)
    with Connection(bench.router) as connection:
        connection.call(f"/{function}")
    bench.wait_pool(environment, 1)
    wait_for_calm()
    warm = [wrk(bench.router, f"/{function}", 1, 1).median_micros for _ in range(bench.size(1, 3, 10))]
    new_route = []
    for _ in range(bench.size(1, 5, 10)):
        name, began = bench.name(), time.perf_counter()
        bench.route(name, function)
        bench.wait_routed(name, pause=0.005)
        new_route.append((time.perf_counter() - began) * 1000)
        time.sleep(0.5)
    # Their pods would burden the node at the next size.
    with bench.apart() as apart:
        cold, _ = cold_starts(apart, bench.images.compiled, bench.size(1, 5, 40))
    return Latencies(cold, warm, new_route)


def wait_converged(bench: Bench) -> None:
    for kind in KINDS:

        def all_ready(kind: str = kind) -> bool:
            return all(map(is_ready, bench.cluster.find(kind)))

        wait_until(f"every {kind} to be Ready", all_ready, 3600, bench.size(0.5, 2, 5))


def writes_after_restart(bench: Bench) -> int:
    def versions() -> set[tuple[str, str]]:
        listed = [thing["metadata"] for kind in KINDS for thing in bench.cluster.find(kind)]
        return {(metadata["uid"], metadata["resourceVersion"]) for metadata in listed}

    wait_converged(bench)
    before = versions()
    for verb in (["restart"], ["status", "--timeout=20m"]):
        command = ["kubectl", "-n", bench.platform, "rollout", *verb, "deployment/operator"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    time.sleep(bench.size(5, 20, 45))
    return len(versions() - before)


def abandon_call(host: str, function: str) -> None:
    """Ends a call before its body. The router counts it for the function, and has not yet asked for a pod."""
    with socket.create_connection((host, ROUTER_PORT), timeout=PATIENCE) as connection:
        connection.sendall(f"GET /{function} HTTP/1.1\r\nHost: bench\r\nContent-Length: 1\r\n\r\n".encode())
        connection.shutdown(socket.SHUT_WR)
        connection.recv(1024)


def scrapes_after_calls(bench: Bench, functions: list[str], among: str) -> Iterator[Figure]:
    """Gives every function its series at every router."""
    routers = [pod for pod in bench.platform_pods() if pod["metadata"]["labels"].get("svc") == "router"]
    hosts, before = [pod["status"]["podIP"] for pod in routers], Processes(routers).pss_mib()
    for host in hosts:
        for function in functions:
            abandon_call(host, function)
    times, sizes = zip(*(scrape(host) for host in hosts * 3), strict=True)
    if min(sizes) < LEAST_SERIES_BYTES * len(functions):
        raise RuntimeError(f"a page of {min(sizes)} bytes cannot hold the series of {among}")
    yield Figure(f"A scrape of a router, {among} called", "ms", list(times), note=f"{number(sizes[0] / 2**20)} MiB")
    growth = (Processes(routers).pss_mib() - before) * 1024 / len(hosts) / len(functions)
    note = f"a router's peak: {number(Processes(routers).peak_mib())} MiB resident"
    yield Figure(f"A router's memory for each one's series, {among}", "KiB", [growth], note=note)


def measure(bench: Bench) -> Iterator[Figure]:
    environment = bench.environment(1)
    few = latencies(bench, environment)
    made: list[str] = []
    empty, seconds = bench.platform_processes().pss_mib(), 0.0
    for count in bench.size((20,), (300, 1000), (1000, 10_000)):
        began = time.monotonic()
        fresh = in_parallel(lambda _: bench.function(environment), range(count - len(made)))
        created = time.monotonic()
        wait_converged(bench)
        made, seconds, among = made + fresh, seconds + time.monotonic() - began, f"{count:,} functions"
        note = f"{number(time.monotonic() - created)} s after the last was created"
        yield Figure(f"Creating {among} until all are Ready", "s", [seconds], note=note)
        memory = bench.platform_processes().pss_mib()
        note = f"{number(memory)} MiB in all"
        yield Figure(f"Memory per function, {among}", "KiB", [(memory - empty) * 1024 / count], note=note)
        yield from scrapes_after_calls(bench, fresh, among)
        many = latencies(bench, environment)
        yield Figure(f"Cold start, {among}", "ms", many.cold, {"with few": few.cold})
        yield Figure(f"A lone warm call, {among}", "µs", many.warm, {"with few": few.warm})
        yield Figure(f"A new route is served, {among}", "ms", many.new_route, {"with few": few.new_route})
    yield Figure(f"Objects that a restarted operator writes, {among}", "", [writes_after_restart(bench)])
