"""Asynchronous calls to a function that does nothing, on SQLite and on PostgreSQL, without and with a backlog.

The rate is that of calls accepted and finished, up to the end of the last. The backlog's calls are delayed by a day,
and half of them are the measured function's. The row points Deployment `state` at a PostgreSQL of its own for a while.
"""

import contextlib
import http.client
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fissile_bench.bench import Bench
from fissile_bench.calls import MONITOR_PORT, Connection, wrk
from fissile_bench.cluster import Cluster, Json, wait_until
from fissile_bench.figure import Figure
from fissile_bench.node import Processes, wait_for_calm

CONNECTIONS = 32
ASYNC = "X-Fission-Invoke-Mode: async"
DELAY = "X-Fission-Delay: 24h"
# PostgreSQL refuses to run as root.
NOBODY = "nobody"


@dataclass(frozen=True)
class Samples:
    rates: list[float]
    start_millis: list[float]


def read(address: str, path: str) -> str:
    with contextlib.closing(http.client.HTTPConnection(address, timeout=60)) as connection:
        connection.request("GET", path)
        return connection.getresponse().read().decode()


def state_pods(bench: Bench) -> list[Json]:
    return [pod for pod in bench.platform_pods() if pod["spec"]["containers"][0]["name"] == "state"]


def total(pods: list[Json], metric: str, label: str = "") -> int:
    pages = "".join(read(f"{pod['status']['podIP']}:{MONITOR_PORT}", "/metrics") for pod in pods)
    return sum(int(value) for value in re.findall(rf"(?m)^{metric}{{.*{label}.*}} (\d+)$", pages))


def rate(bench: Bench, function: str) -> float:
    pods = state_pods(bench)

    def counts() -> tuple[int, int]:
        return total(pods, "fissile_async_accepted_total"), total(pods, "fissile_async_attempts_total", "succeeded")

    (accepted, finished), began = counts(), time.perf_counter()
    load = wrk(bench.router, f"/{function}", CONNECTIONS, bench.size(1, 4, 10), ASYNC)
    if load.failures:
        raise RuntimeError(f"{load.failures} calls were not accepted")
    wait_until("the calls to end", lambda: (now := counts())[0] - accepted <= now[1] - finished, pause=0.05)
    return load.calls / (time.perf_counter() - began)


def start_millis(bench: Bench, connection: Connection, function: str) -> float:
    """From the 202 to the call's arrival at the runtime, which shares this node's clock."""
    sent = time.time()
    connection.send(f"/{function}?note", header_lines=f"{ASYNC}\r\n")
    if (status := connection.status()) != 202:
        raise RuntimeError(f"a call got {status}")
    answered = time.time()
    time.sleep(0.05)

    def arrival() -> float | None:
        noted = int(read(bench.router, f"/{function}?noted")) / 1e6
        return noted if noted > sent else None

    return (wait_until("the call to arrive", arrival) - answered) * 1000


def sample(bench: Bench, function: str) -> Samples:
    wait_for_calm()
    with Connection(bench.router) as connection:
        starts = [start_millis(bench, connection, function) for _ in range(bench.size(3, 30, 100))]
    return Samples([rate(bench, function) for _ in range(bench.size(1, 3, 5))], starts)


def on_database(bench: Bench, database: str) -> Iterator[Figure]:
    environment = bench.environment(1)
    function, other = (bench.function(environment, requestsPerPod=100, concurrency=1, idletimeout=3600) for _ in "ab")
    bench.wait_routed(function, other)
    read(bench.router, f"/{function}")
    bench.wait_pool(environment, 1)
    rate(bench, function)
    empty = sample(bench, function)

    backlog, stored = bench.size(2000, 100_000, 1_000_000), 0
    while stored < backlog:
        name = function if stored < backlog / 2 else other
        stored += wrk(bench.router, f"/{name}", 8 * CONNECTIONS, bench.size(1, 2, 5), ASYNC, DELAY).calls
    full, behind = sample(bench, function), f"behind {stored:,}"
    yield Figure(f"Asynchronous calls, {database}", "/s", empty.rates, {behind: full.rates})
    yield Figure(f"From 202 to the call's start, {database}", "ms", empty.start_millis, {behind: full.start_millis})
    yield Figure(f"Peak memory of state, {database}", "MiB", [Processes(state_pods(bench)).peak_mib()], note=behind)


@contextlib.contextmanager
def postgres(address: str) -> Iterator[str]:
    """Gives its URL. It has the default settings, so each commit is synced."""
    with socket.create_server((address, 0)) as probe:
        port = probe.getsockname()[1]
    program = max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        shutil.chown(folder, NOBODY)

        def control(*arguments: str) -> None:
            subprocess.run([program, "--silent", "-D", "data", *arguments], check=True, cwd=folder, user=NOBODY)

        control("init", "--options=--auth=trust --username=bench --no-locale")
        Path(folder, "data/pg_hba.conf").write_text("host all all all trust\n")
        control("start", "--log=log", f"--options=-p {port} -h {address} -c unix_socket_directories=")
        try:
            yield f"postgres://bench@{address}:{port}/postgres"
        finally:
            control("stop", "--mode=immediate")


def set_variable(bench: Bench, change: str) -> None:
    for arguments in (["set", "env", "deployment/state", change], ["rollout", "status", "deployment/state"]):
        subprocess.run(["kubectl", "-n", bench.platform, *arguments], check=True, capture_output=True)


def measure(bench: Bench) -> Iterator[Figure]:
    # In a namespace of its own, whose deletion erases the backlog.
    with Cluster.open(None) as cluster:
        yield from on_database(bench.within(cluster), "SQLite")
    wait_until("the backlog to be erased", lambda: not total(state_pods(bench), "fissile_state_items", cluster.run))
    with postgres(bench.platform_pods()[0]["status"]["hostIP"]) as url:
        set_variable(bench, f"FISSILE_STATE_DATABASE_URL={url}")
        try:
            yield from on_database(bench, "PostgreSQL")
        finally:
            set_variable(bench, "FISSILE_STATE_DATABASE_URL-")
