"""Message brokers for the rows about queues, and the rate of a trigger that works one off."""

import contextlib
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from fissile_bench.bench import Bench
from fissile_bench.calls import MONITOR_PORT
from fissile_bench.cluster import Json, wait_until
from fissile_bench.figure import Figure

START = Path(__file__).parents[2] / "testbed/brokers/start"
BODY = "x" * 100


@dataclass(frozen=True)
class Queue:
    """A broker's topic, and the way to put so many messages into it."""

    title: str
    kind: str
    metadata: Json
    fill: Callable[[str, int], object]
    # More than a trigger takes in a second, so that the topic does not run dry.
    most_per_second: int


def node_address(bench: Bench) -> str:
    return str(bench.platform_pods()[0]["status"]["hostIP"])


def free_ports(address: str, count: int) -> list[int]:
    with contextlib.ExitStack() as probes:
        return [probes.enter_context(socket.create_server((address, 0))).getsockname()[1] for _ in range(count)]


@contextlib.contextmanager
def running(command: list[str], address: str, port: int) -> Iterator[None]:
    """Runs a server in a folder of its own, from when it listens."""

    def listens() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((address, port)) == 0

    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process,
    ):
        try:
            wait_until(" ".join(command), listens, seconds=120)
            yield
        finally:
            process.kill()


@contextlib.contextmanager
def broker(bench: Bench, kind: str) -> Iterator[str]:
    """Gives its `host:port`."""
    address = node_address(bench)
    ports = free_ports(address, 4)
    with running([str(START), kind, address, *map(str, ports)], address, ports[0]):
        yield f"{address}:{ports[0]}"


def feed(command: list[str], line: str = "", times: int = 0) -> None:
    subprocess.run(command, input=f"{line}\n" * times, text=True, check=True, stdout=subprocess.DEVNULL)


def rates(bench: Bench, spec: Json, concurrent: int, total: int, acknowledged: Callable[[str], int]) -> list[float]:
    """Messages a second, second by second. The trigger has its function's name, which `acknowledged` is given."""
    environment = bench.environment(1)
    function = bench.function(environment, requestsPerPod=concurrent, concurrency=1)
    bench.wait_pool(environment, 1)
    metadata = spec["metadata"] | {"consumer": function, "concurrent": str(concurrent)}
    spec = spec | {"functionref": {"type": "name", "name": function}, "metadata": metadata}
    bench.cluster.create("MessageQueueTrigger", function, {"spec": spec})
    wait_until("the first message", lambda: acknowledged(function))
    # The pool's refill would take the node's CPU.
    bench.wait_pool(environment, 1)

    samples = []
    before, began = acknowledged(function), time.monotonic()
    for _ in range(seconds(bench)):
        time.sleep(1)
        count, now = acknowledged(function), time.monotonic()
        if count >= total:
            break
        samples.append((count - before) / (now - began))
        before, began = count, now
    if not samples:
        raise RuntimeError("the topic ran dry before it was measured")
    bench.cluster.clear()
    return samples


def seconds(bench: Bench) -> int:
    return bench.size(1, 4, 10)


def work_off(bench: Bench, queue: Queue, concurrent: int, manner: str = "") -> Figure:
    """Fills a new topic, and measures a trigger on it by the operator's count of acknowledgements."""
    operators = [
        pod["status"]["podIP"] for pod in bench.platform_pods() if pod["metadata"]["name"].startswith("operator")
    ]

    def acknowledged(trigger: str) -> int:
        lines = []
        for operator in operators:
            with urllib.request.urlopen(f"http://{operator}:{MONITOR_PORT}/metrics", timeout=60) as page:
                lines += page.read().decode().splitlines()
        counts = (
            line for line in lines if line.startswith("fission_mqt_messages_processed_total") and f'"{trigger}"' in line
        )
        return sum(int(line.split()[-1]) for line in counts)

    topic, total = bench.name(), (seconds(bench) + 4) * queue.most_per_second
    queue.fill(topic, total)
    spec = {"messageQueueType": queue.kind, "topic": topic, "metadata": queue.metadata}
    manner = manner or ("one message at a time" if concurrent == 1 else f"{concurrent} at a time")
    return Figure(f"{queue.title}, {manner}", "messages/s", rates(bench, spec, concurrent, total, acknowledged))
