"""Timed HTTP calls: single ones from a bare socket, and load from wrk."""

import contextlib
import http.client
import json
import re
import selectors
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

PATIENCE = 180
MONITOR_PORT = 8080


class Connection:
    """Reads only answers that state their length, which keeps its own cost to some microseconds."""

    def __init__(self, address: str) -> None:
        host, _, port = address.rpartition(":")
        self.socket = socket.create_connection((host, int(port)), timeout=PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def send(self, path: str, method: str = "GET", body: str = "", header_lines: str = "") -> None:
        header_lines += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n" if body else ""
        self.socket.sendall(f"{method} {path} HTTP/1.1\r\nHost: bench\r\n{header_lines}\r\n{body}".encode())

    def status(self) -> int:
        received = b""
        while b"\r\n\r\n" not in received:
            received += self._more()
        head, _, body = received.partition(b"\r\n\r\n")
        if not (length := re.search(rb"(?i)\ncontent-length: *(\d+)", head)):
            raise ConnectionError(f"the answer states no length: {head!r}")
        while len(body) < int(length[1]):
            body += self._more()
        return int(head[9:12])

    def call(self, path: str, method: str = "GET", body: str = "") -> float:
        """The milliseconds to a whole, successful answer."""
        began = time.perf_counter()
        self.send(path, method, body)
        if (status := self.status()) >= 300:
            raise RuntimeError(f"{method} {path} answered {status}")
        return (time.perf_counter() - began) * 1000

    def _more(self) -> bytes:
        if not (data := self.socket.recv(65536)):
            raise ConnectionError("the connection ended before the answer did")
        return data


def status_of(address: str, path: str, method: str = "GET") -> int | None:
    with contextlib.suppress(OSError), Connection(address) as connection:
        connection.send(path, method)
        return connection.status()
    return None


def scrape(host: str) -> tuple[float, int]:
    """The milliseconds that a platform pod takes for its metrics, and their size in bytes."""
    began, size = time.perf_counter(), 0
    with contextlib.closing(http.client.HTTPConnection(host, MONITOR_PORT, timeout=PATIENCE)) as connection:
        connection.request("GET", "/metrics")
        page = connection.getresponse()
        while piece := page.read(1 << 16):
            size += len(piece)
    return (time.perf_counter() - began) * 1000, size


def at_once(address: str, paths: list[str]) -> tuple[float, int]:
    """Calls each path on an open connection of its own: the milliseconds to the last answer, and the failures."""
    with contextlib.ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        connections = [stack.enter_context(Connection(address)) for _ in paths]
        time.sleep(0.2)
        began, succeeded = time.perf_counter(), 0
        for connection, path in zip(connections, paths, strict=True):
            connection.send(path)
            selector.register(connection.socket, selectors.EVENT_READ, connection)
        while selector.get_map() and (events := selector.select(PATIENCE)):
            for key, _ in events:
                selector.unregister(key.fileobj)
                with contextlib.suppress(OSError):
                    succeeded += key.data.status() == 200
        return (time.perf_counter() - began) * 1000, len(paths) - succeeded


@dataclass(frozen=True)
class Load:
    calls: int
    failures: int
    seconds: float
    median_micros: float

    @property
    def rate(self) -> float:
        """Successful calls a second."""
        return self.calls / self.seconds


def wrk(address: str, path: str, connections: int, seconds: int, *headers: str) -> Load:
    script = Path(__file__).with_name("wrk.lua")
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", f"--timeout={PATIENCE}s", f"-s{script}"]
    command += [f"-H{header}" for header in headers]
    output = subprocess.run([*command, f"http://{address}{path}"], check=True, capture_output=True, text=True).stdout
    load = Load(**json.loads(output.splitlines()[-1]))
    if not load.calls:
        raise RuntimeError(f"no call to {address}{path} succeeded in {seconds} s:\n{output}")
    return load
