"""Serves an ASGI application with Uvicorn, on connections that Gunicorn has accepted.

Only a pod that loads one imports this. It runs on the package's own Uvicorn if there is one.
"""

import asyncio
import atexit
import contextlib
import socket
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any
from urllib.parse import unquote

import uvicorn

from fissile_runtime import logs
from fissile_runtime.errors import LoadError, describe

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]

SHUTDOWN_SECONDS = 5
# Longer than the router keeps an idle connection, so that the router is the one to close it.
KEEP_ALIVE_SECONDS = 3600


class AsgiServer(uvicorn.Server):
    def __init__(self, application: Application) -> None:
        """Returns once the application's lifespan has started."""
        config = uvicorn.Config(
            self._call,
            interface="asgi3",
            log_config=None,
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
        )
        super().__init__(config)
        self._application = application
        self._complaint = ""
        self._startup: Future[None] = Future()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, name="asgi", daemon=True)
        self._thread.start()
        self._startup.result()
        atexit.register(self._stop)

    def adopt(self, connection: socket.socket) -> None:
        """Takes over a connection from which nothing of the next request has been read. For any thread."""
        asyncio.run_coroutine_threadsafe(self._loop.connect_accepted_socket(self._protocol, connection), self._loop)

    async def main_loop(self) -> None:
        self._startup.set_result(None)
        await super().main_loop()

    def _run(self) -> None:
        serving = self._loop.create_task(self.serve(sockets=[]))
        while not serving.done():
            # A `sys.exit` in any task ends the loop's run, and must not end the other calls.
            with contextlib.suppress(BaseException):
                self._loop.run_until_complete(serving)
        if not self._startup.done():
            cause = self._complaint or repr(serving.exception())
            self._startup.set_exception(LoadError(f"the application's lifespan did not start:\n{cause.strip()}"))

    def _stop(self) -> None:
        self.should_exit = True
        self._thread.join(SHUTDOWN_SECONDS)

    def _protocol(self) -> asyncio.Protocol:
        protocol: Callable[..., asyncio.Protocol] = self.config.http_protocol_class
        return protocol(config=self.config, server_state=self.server_state, app_state=self.lifespan.state)

    async def _call(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._live(scope, receive, send)
        headers = {name: value for name, value in scope["headers"] if name.startswith(b"x-f")}
        _show_what_the_caller_sent(scope, headers)
        logs.begin_call(headers.get(b"x-fission-request-id", b"").decode("latin-1"))
        try:
            await self._application(scope, receive, send)
        finally:
            logs.end_call()

    async def _live(self, scope: Message, receive: Receive, send: Send) -> None:
        """Uvicorn only logs why a lifespan failed, and the load's answer needs it."""
        has_begun = False

        async def receive_event() -> Message:
            nonlocal has_begun
            has_begun = True
            return await receive()

        async def send_outcome(message: Message) -> None:
            if message["type"] == "lifespan.startup.failed":
                self._complaint = message.get("message") or "it gave no reason"
            await send(message)

        try:
            await self._application(scope, receive_event, send_outcome)
        except Exception as error:
            # An application that raises before it takes the first event merely has no lifespan.
            if has_begun and not self._complaint and not self._startup.done():
                await send_outcome({"type": "lifespan.startup.failed", "message": describe(error)})
            raise


def _show_what_the_caller_sent(scope: Message, headers: dict[bytes, bytes]) -> None:
    if host := headers.get(b"x-forwarded-host"):
        others = [header for header in scope["headers"] if header[0] != b"host"]
        scope["headers"] = [(b"host", host.split(b",")[0].strip()), *others]
    if headers.get(b"x-forwarded-proto", b"").split(b",")[0].strip() == b"https":
        scope["scheme"] = "https" if scope["type"] == "http" else "wss"
    if prefix := headers.get(b"x-forwarded-prefix"):
        # Unlike WSGI's, ASGI's path includes the root.
        scope["root_path"] = unquote(prefix)
        scope["path"] = scope["root_path"] + scope["path"]
        scope["raw_path"] = prefix + scope["raw_path"]
