"""Messages a second through one JetStream trigger, to a function that does nothing.

The stream is filled first. The rate is that of the broker's own count of acknowledgements, second by second.
"""

import contextlib
import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator

from fissile_bench.bench import Bench
from fissile_bench.cluster import Json, wait_until
from fissile_bench.figure import Figure

PIPELINE = 1000
BODY = "x" * 100
# More than a trigger takes in a second, so that the stream does not run dry.
MESSAGES_PER_SECOND = 25_000


class Nats:
    """Just enough of a client: requests, and their answers in JSON."""

    def __init__(self, connection: socket.socket) -> None:
        self.url = "nats://{}:{}".format(*connection.getpeername())
        self._file = connection.makefile("rwb")
        self._file.write(b'CONNECT {"verbose": false}\r\nSUB _INBOX.bench 1\r\n')

    def request(self, subject: str, body: str = "", times: int = 1) -> Json:
        self._file.write(f"PUB {subject} _INBOX.bench {len(body)}\r\n{body}\r\n".encode() * times)
        self._file.flush()
        return [self._answer() for _ in range(times)][-1]

    def _answer(self) -> Json:
        while not (line := self._file.readline()).startswith(b"MSG"):
            if line.startswith(b"PING"):
                self._file.write(b"PONG\r\n")
            elif not line.startswith(b"INFO"):
                raise RuntimeError(f"NATS said {line!r}")
        answer: Json = json.loads(self._file.read(int(line.split()[-1]) + 2))
        return answer

    def create_stream(self, name: str) -> None:
        answer = self.request(f"$JS.API.STREAM.CREATE.{name}", json.dumps({"name": name, "subjects": [name]}))
        if "error" in answer:
            raise RuntimeError(answer["error"])

    def acknowledged(self, stream: str, consumer: str) -> int:
        info = self.request(f"$JS.API.CONSUMER.INFO.{stream}.{consumer}")
        return int(info.get("ack_floor", {}).get("stream_seq", 0))


@contextlib.contextmanager
def server(address: str) -> Iterator[Nats]:
    with socket.create_server((address, 0)) as probe:
        port = probe.getsockname()[1]

    def connect() -> socket.socket | None:
        with contextlib.suppress(ConnectionRefusedError):
            return socket.create_connection((address, port), timeout=60)
        return None

    with tempfile.TemporaryDirectory() as folder:
        command = ["nats-server", "-js", "-sd", folder, "-a", address, "-p", str(port)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                with wait_until("NATS", connect, seconds=30) as connection:
                    yield Nats(connection)
            finally:
                process.kill()


def rates(bench: Bench, nats: Nats, total: int, seconds: int, concurrent: int, **spec: object) -> list[float]:
    environment = bench.environment(1)
    function = bench.function(environment, requestsPerPod=concurrent, concurrency=1)
    bench.wait_pool(environment, 1)
    spec |= {
        "functionref": {"type": "name", "name": function},
        "messageQueueType": "nats-jetstream",
        "topic": "in",
        "metadata": {"natsServer": nats.url, "consumer": function, "concurrent": str(concurrent)},
    }
    bench.cluster.create("MessageQueueTrigger", function, {"spec": spec})
    wait_until("the first message", lambda: nats.acknowledged("in", function))
    # The pool's refill would take the node's CPU.
    bench.wait_pool(environment, 1)

    samples = []
    before, began = nats.acknowledged("in", function), time.monotonic()
    for _ in range(seconds):
        time.sleep(1)
        count, now = nats.acknowledged("in", function), time.monotonic()
        if count == total:
            break
        samples.append((count - before) / (now - began))
        before, began = count, now
    if not samples:
        raise RuntimeError("the stream ran dry before it was measured")
    bench.cluster.clear()
    return samples


def measure(bench: Bench) -> Iterator[Figure]:
    seconds = bench.size(1, 4, 10)
    total = (seconds + 4) * MESSAGES_PER_SECOND
    with server(bench.platform_pods()[0]["status"]["hostIP"]) as nats:
        nats.create_stream("in")
        nats.create_stream("out")
        for _ in range(total // PIPELINE):
            nats.request("in", BODY, times=PIPELINE)
        yield Figure("Queue, one message at a time", "messages/s", rates(bench, nats, total, seconds, 1))
        yield Figure("Queue, 16 at a time", "messages/s", rates(bench, nats, total, seconds, 16))
        answered = rates(bench, nats, total, seconds, 16, respTopic="out")
        yield Figure("Queue, 16 at a time, with answers", "messages/s", answered)
