"""Runs user code on the main thread whenever that is free.

Code written for a single-threaded server sets signal handlers, asks for the event loop, and opens SQLite at import.
All of that works only on one thread, so only calls that overlap run elsewhere.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, NoReturn, TypeVar

Result = TypeVar("Result")


class MainThread:
    def __init__(self) -> None:
        self._taken = threading.Lock()
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()

    def run(self, job: Callable[[], Result]) -> Result:
        """Runs `job` on the main thread, or on the caller's if the main thread is busy."""
        if not self._taken.acquire(blocking=False):
            return job()
        try:
            outcome: Future[Result] = Future()
            self._jobs.put((job, outcome))
            return outcome.result()
        finally:
            self._taken.release()

    def serve_forever(self) -> NoReturn:
        while True:
            job, outcome = self._jobs.get()
            try:
                outcome.set_result(job())
            except BaseException as error:
                outcome.set_exception(error)
