"""Sets the process up, and serves."""

import atexit
import gc
import os
import signal
import threading
from collections.abc import Callable
from pathlib import Path

from fissile_runtime import logs, search_paths, supervised
from fissile_runtime.main_thread import MainThread
from fissile_runtime.runtime import Runtime
from fissile_runtime.server import Server, listen, server_settings
from fissile_runtime.warm_up import warm_up


def stop(*_: object) -> None:
    """Ends at once: the platform sends SIGTERM only after it has drained the pod."""
    atexit._run_exitfuncs()
    os._exit(0)


def on_termination(handler: Callable[..., None] | signal.Handlers) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, handler)


def main() -> None:
    logs.install()
    main_thread = MainThread()
    runtime = Runtime(Path(os.environ.get("USERFUNCVOL", "/userfunc")), main_thread)
    settings = server_settings()
    warm_up(settings[0])
    # What exists now lives for ever, so no collection needs to look at it, and a forked process can go on sharing it.
    gc.freeze()

    role = os.environ.pop("FISSILE_ROLE", None)
    if role == "parent":
        supervised.fork_on_request()
    port = int(os.environ.get("RUNTIME_PORT", "8888"))
    if role:
        search_paths.LINKS = Path(os.environ["TMPDIR"])
    listener = supervised.Channel(port) if role else listen(os.environ.get("RUNTIME_HOST", ""), port)
    server = Server(runtime, listener, settings)
    on_termination(stop)
    # A child that is terminated must not run its parent's exit hooks.
    os.register_at_fork(after_in_child=lambda: on_termination(signal.SIG_DFL))
    threading.Thread(target=server.serve_forever, name="server", daemon=True).start()
    main_thread.serve_forever()
