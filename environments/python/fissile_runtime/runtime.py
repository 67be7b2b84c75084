"""The runtime protocol: two ways to load a function, a health check, and calls."""

import contextvars
import json
import socket
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from fissile_runtime import loader
from fissile_runtime.errors import LoadError, describe
from fissile_runtime.exits import no_exit
from fissile_runtime.forwarded import as_the_caller_sent
from fissile_runtime.main_thread import MainThread
from fissile_runtime.shapes import Shape

LARGEST_LOAD_REQUEST = 4 * 1024 * 1024
# A proxy in the pod, such as Istio's, passes on others' requests from 127.0.0.6.
OWN_POD = frozenset({"127.0.0.1", "::1", "::ffff:127.0.0.1"})


class Runtime:
    def __init__(self, code_volume: Path, main_thread: MainThread) -> None:
        self._code_volume = code_volume
        self._main_thread = main_thread
        self._loading = threading.Lock()
        # With no supervisor, an `infinite` environment loads many functions here, and tells their calls apart by UID.
        self._functions: dict[str, loader.Loaded] = {}
        self._latest: loader.Loaded | None = None
        # Set once an ASGI application is loaded. It takes every connection from then on.
        self.adopt: Callable[[socket.socket], None] | None = None

    @property
    def is_empty(self) -> bool:
        return self._latest is None

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        loaded = self._functions.get(environ.get("HTTP_X_FISSION_FUNCTION_UID", ""), self._latest)
        match environ["REQUEST_METHOD"], environ["PATH_INFO"]:
            case "POST", "/specialize" | "/v2/specialize" if environ.get("REMOTE_ADDR") not in OWN_POD:
                status, text = "403 Forbidden", "a function is loaded only from its own pod\n"
            case "POST", "/specialize":
                status, text = self._load(self._code_volume / "user", "", "")
            case "POST", "/v2/specialize":
                status, text = self._load_as_requested(environ)
            case "GET", "/healthz" if not loaded or loaded.shape is Shape.FUNCTION:
                status, text = "200 OK", ""
            case _ if loaded:
                return self._call(as_the_caller_sent(loaded.application), environ, start_response)
            case _:
                status, text = "500 Internal Server Error", "no function has been loaded\n"
        body = text.encode(errors="backslashreplace")
        start_response(status, [("Content-Type", "text/plain; charset=utf-8"), ("Content-Length", str(len(body)))])
        return [body]

    def _load_as_requested(self, environ: WSGIEnvironment) -> tuple[str, str]:
        try:
            request = json.loads(environ["wsgi.input"].read(LARGEST_LOAD_REQUEST))
            code = Path(request["filepath"]).absolute()
            entry_point = str(request.get("functionName") or "")
            uid = str((request.get("FunctionMetadata") or {}).get("uid", ""))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            return "400 Bad Request", f"a load request is a JSON object with a filepath: {error!r}\n"
        return self._load(code, entry_point, uid)

    def _load(self, code: Path, entry_point: str, uid: str) -> tuple[str, str]:
        with self._loading:
            try:
                loaded = self._main_thread.run(lambda: loader.load(code, entry_point))
                if loaded.shape is Shape.ASGI:
                    self._serve_asgi(loaded, is_shared=code.name == uid)
            except BaseException as error:
                report = describe(error)
                sys.stderr.write(report)
                return "500 Internal Server Error", report
            self._latest = loaded
            if uid:
                self._functions[uid] = loaded
        return "200 OK", ""

    def _serve_asgi(self, loaded: loader.Loaded, is_shared: bool) -> None:
        if is_shared or not self.is_empty:
            raise LoadError("an ASGI application needs a process of its own, which this `infinite` pod cannot give it")
        from fissile_runtime.asgi import AsgiServer

        self.adopt = AsgiServer(loaded.application).adopt

    def _call(self, function: WSGIApplication, environ: WSGIEnvironment, start: StartResponse) -> Iterator[bytes]:
        # One context for the call and its streamed body, which may run on different threads.
        context = contextvars.copy_context()
        with no_exit():
            body = self._main_thread.run(lambda: context.run(function, environ, start))
            try:
                chunks = iter(body)
                while (chunk := context.run(next, chunks, None)) is not None:
                    yield chunk
            finally:
                if hasattr(body, "close"):
                    context.run(body.close)
