"""Gunicorn's threaded worker, run without its arbiter.

A worker that was restarted would come back with no function, and nobody would know.
"""

import contextlib
import os
import resource
import socket
import traceback
from typing import Any

from gunicorn.config import Config
from gunicorn.glogging import Logger
from gunicorn.workers.gthread import ThreadWorker

from fissile_runtime import logs
from fissile_runtime.runtime import Runtime

PATH_VARIABLE_PREFIX = "X-FISSION-PARAMS-"
RESERVED_PREFIXES = (
    "X-FISSION-",
    "X-FISSILE-",
    "X-KUBERNETES-",
    "X-FORWARDED-",
    "X-REAL-IP",
    "SCRIPT-NAME",
    "CONTENT-LENGTH",
    "CONTENT-TYPE",
)
THREADS = 1024
CONNECTIONS = 4096
PROBE_SECONDS = 30
IDLE_SECONDS = 60


def _is_disguised(name: str, all_names: set[str]) -> bool:
    """WSGI spells `a_b` and `a-b` alike, so a caller could pose as the platform, or add to what a proxy has set."""
    if "_" not in name or name.startswith(PATH_VARIABLE_PREFIX):
        return False
    plain = name.replace("_", "-")
    return plain in all_names or plain.startswith(RESERVED_PREFIXES)


def _begin_request(_worker: object, request: Any) -> None:
    names = {name for name, _ in request.headers}
    request.headers = [
        (name, _utf8(value) if name.startswith(PATH_VARIABLE_PREFIX) else value)
        for name, value in request.headers
        if not _is_disguised(name, names)
    ]
    logs.begin_call(next((value for name, value in request.headers if name == "X-FISSION-REQUEST-ID"), None))


def _end_request(_worker: object, _request: object, _environ: object, _response: object) -> None:
    logs.end_call()


def _utf8(header_value: str) -> str:
    return header_value.encode("latin-1").decode("utf-8", errors="replace")


SETTINGS = {
    # Threads start on demand; the Function's requestsPerPod is what limits them.
    "threads": THREADS,
    "worker_connections": CONNECTIONS,
    # Longer than the router keeps an idle connection, so that the router is the one to close it.
    "keepalive": 3600,
    # The router bounds the size of a request's head.
    "limit_request_line": 0,
    "limit_request_field_size": 128 * 1024,
    "limit_request_fields": 1024,
    "http_parser": "python",
    "header_map": "dangerous",
    "forwarded_allow_ips": "",
    "pre_request": _begin_request,
    "post_request": _end_request,
    # Writable even where the root file system is not.
    "worker_tmp_dir": "/dev/shm",
    "loglevel": "warning",
}


def listen(host: str, port: int) -> socket.socket:
    if host:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    elif socket.has_dualstack_ipv6():
        listener = socket.create_server(("::", port), family=socket.AF_INET6, dualstack_ipv6=True, backlog=1024)
    else:
        listener = socket.create_server(("0.0.0.0", port), backlog=1024)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # A connection holds a thread, which a router that vanished would never free.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, PROBE_SECONDS)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, PROBE_SECONDS)
    return listener


def _make_room_for_connections() -> None:
    """Container runtimes start a process with 1,024 descriptors."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(most, 2 * CONNECTIONS)), most))


def server_settings() -> tuple[Config, Logger]:
    config = Config()
    for name, value in SETTINGS.items():
        config.set(name, value)
    return config, Logger(config)


class Server(ThreadWorker):  # type: ignore[misc]
    def __init__(self, runtime: Runtime, listener: socket.socket, settings: tuple[Config, Logger]) -> None:
        _make_room_for_connections()
        super().__init__(0, 0, [listener], None, 0, *settings)
        self.wsgi = self._runtime = runtime

    def serve_forever(self) -> None:
        try:
            self.init_process()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def handle(self, conn: Any) -> object:
        """While threads are plenty, a connection keeps its own, which spares each call two hand-overs."""
        while (outcome := self._handle_one(conn)) is True and self.nr_conns < THREADS // 2:
            pass
        return outcome

    def _handle_one(self, conn: Any) -> object:
        """A connection may be older than the load, so whose it is shows only when its next request comes."""
        if self._runtime.is_empty and not (conn.parser and conn.parser.unreader.buf.getvalue()):
            conn.sock.setblocking(True)
            with contextlib.suppress(OSError):
                conn.sock.recv(1, socket.MSG_PEEK)
        if adopt := self._runtime.adopt:
            adopt(socket.socket(fileno=conn.sock.detach()))
            return False
        return super().handle(conn)

    def _keepalive_after(self, conn: Any, keepalive: bool) -> bool:
        """Reads all of an unread body. The answer has promised keep-alive, so a close could cross the next call."""
        return keepalive and conn.parser.finish_body()

    def load_wsgi(self) -> None:
        """The application was given to the constructor."""

    def init_signals(self) -> None:
        """Signals belong to the main thread."""

    def notify(self) -> None:
        """No arbiter waits for a heartbeat."""

    def is_parent_alive(self) -> bool:
        """A forked process changes its parent as it starts."""
        return True

    def wait_for_and_dispatch_events(self, timeout: float) -> None:
        """With no heartbeat to give, a thousand idle functions need not each wake every second."""
        super().wait_for_and_dispatch_events(IDLE_SECONDS)
