"""Starts the runtime on RUNTIME_PORT, and on RUNTIME_HOST if that is set. USERFUNCVOL names the code's volume."""

import atexit
import gc
import os
import signal
import threading
from collections.abc import Callable
from pathlib import Path

from fissile_runtime import logs
from fissile_runtime.main_thread import MainThread
from fissile_runtime.runtime import Runtime
from fissile_runtime.server import Server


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
    server = Server(runtime, os.environ.get("RUNTIME_HOST", ""), int(os.environ.get("RUNTIME_PORT", "8888")))
    on_termination(stop)
    # A child that is terminated must not run its parent's exit hooks.
    os.register_at_fork(after_in_child=lambda: on_termination(signal.SIG_DFL))
    # What exists now lives for ever, so no collection during a call needs to look at it.
    gc.freeze()
    threading.Thread(target=server.serve_forever, name="server", daemon=True).start()
    main_thread.serve_forever()


main()
