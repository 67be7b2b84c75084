"""The Flask application around one function.

This is the only module that imports Flask, so that it can be imported again over a package's own copy.
"""

import logging
from collections.abc import Callable, Coroutine
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

import flask
from flask.logging import default_handler


class FunctionApp(flask.Flask):
    function: Callable[[], Any]

    def __init__(self, folder: str) -> None:
        super().__init__("function", root_path=folder, instance_path=folder, static_folder=None)
        self.logger.removeHandler(default_handler)
        self.logger.setLevel(logging.DEBUG)

    def dispatch_request(self, *_: object) -> Any:
        """Every method and path reaches the function."""
        try:
            result = self.function()
            if isinstance(result, Coroutine):
                import asyncio

                return asyncio.run(result)
            return result
        except SystemExit as error:
            raise RuntimeError(f"the function called sys.exit({error.code!r})") from error

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Any:
        """Shows the function the host and scheme that the caller used."""
        if host := environ.get("HTTP_X_FORWARDED_HOST"):
            environ["HTTP_HOST"] = host.split(",")[0].strip()
        if (scheme := environ.get("HTTP_X_FORWARDED_PROTO", "").split(",")[0].strip()) in ("http", "https"):
            environ["wsgi.url_scheme"] = scheme
        return super().__call__(environ, start_response)
