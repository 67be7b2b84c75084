"""The Flask application around one function.

This is the only module that imports Flask, so that it can be imported again over a package's own copy.
"""

import logging
from collections.abc import Callable, Coroutine
from typing import Any, ClassVar

import flask
from flask.logging import default_handler

from fissile_runtime.exits import no_exit


class FunctionApp(flask.Flask):
    function: Callable[[], Any]
    # Made ahead of a load.
    spares: ClassVar[list["FunctionApp"]] = []

    @classmethod
    def for_folder(cls, folder: str) -> "FunctionApp":
        app = cls.spares.pop() if cls.spares else cls()
        app.root_path = app.instance_path = app.config.root_path = folder
        return app

    def __init__(self) -> None:
        super().__init__("function", root_path="/", instance_path="/", static_folder=None)
        self.logger.removeHandler(default_handler)
        self.logger.setLevel(logging.DEBUG)

    def dispatch_request(self, *_: object) -> Any:
        """Every method and path reaches the function."""
        with no_exit():
            result = self.function()
            return _await(result) if isinstance(result, Coroutine) else result

    def create_url_adapter(self, request: flask.Request | None) -> Any:
        """With no routes, matching would raise for each call, and the traceback would keep its body in memory."""
        return super().create_url_adapter(request) if self.view_functions else None


def _await(coroutine: Coroutine[Any, Any, Any]) -> Any:
    """On the thread's lasting loop, since clients made at import or by an earlier call are bound to it."""
    import asyncio

    try:
        loop = asyncio.get_event_loop_policy().get_event_loop()
    except RuntimeError:
        loop = None
    if loop is None or loop.is_closed() or loop.is_running():
        asyncio.set_event_loop(loop := asyncio.new_event_loop())
    earlier = asyncio.all_tasks(loop)
    try:
        return loop.run_until_complete(coroutine)
    finally:
        # Left alone, they would wake in another caller's call.
        if leftovers := asyncio.all_tasks(loop) - earlier:
            for task in leftovers:
                task.cancel()
            loop.run_until_complete(asyncio.wait(leftovers))
