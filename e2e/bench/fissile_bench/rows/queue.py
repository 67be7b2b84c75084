"""Messages a second through one JetStream trigger, to a function that does nothing.

The stream is filled first. The rate is that of the broker's own count of acknowledgements, second by second.
"""

import contextlib
import json
import socket
from collections.abc import Iterator
from functools import partial

from fissile_bench.bench import Bench
from fissile_bench.brokers import BODY, free_ports, node_address, rates, running, seconds
from fissile_bench.cluster import Json
from fissile_bench.figure import Figure

PIPELINE = 1000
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
    [port] = free_ports(address, 1)
    command = ["nats-server", "-js", "-sd", ".", "-a", address, "-p", str(port)]
    with running(command, address, port), socket.create_connection((address, port), timeout=60) as connection:
        yield Nats(connection)


def measure(bench: Bench) -> Iterator[Figure]:
    total = (seconds(bench) + 4) * MESSAGES_PER_SECOND
    with server(node_address(bench)) as nats:
        nats.create_stream("in")
        nats.create_stream("out")
        for _ in range(total // PIPELINE):
            nats.request("in", BODY, times=PIPELINE)
        spec = {"messageQueueType": "nats-jetstream", "topic": "in", "metadata": {"natsServer": nats.url}}
        for manner, concurrent, answers in (
            ("one message at a time", 1, ""),
            ("16 at a time", 16, ""),
            ("16 at a time, with answers", 16, "out"),
        ):
            samples = rates(bench, spec | {"respTopic": answers}, concurrent, total, partial(nats.acknowledged, "in"))
            yield Figure(f"Queue, {manner}", "messages/s", samples)
