"""Pays for lazy imports and caches while the pod waits in its pool, not during a cold start.

In a warm parent, it also leaves those pages shared among all of its processes.
"""

import concurrent.futures.thread  # noqa: F401
import json
from wsgiref.types import WSGIEnvironment
from wsgiref.util import setup_testing_defaults

from gunicorn.config import Config
from gunicorn.http import RequestParser

from fissile_runtime import web
from fissile_runtime.shapes import shape_of

# Python rewrites a function's bytecode for speed on its eighth run.
ROUNDS = 10


def warm_up(config: Config) -> None:
    for _ in range(ROUNDS):
        compile("import json\ndef main(): return json.dumps('warm')", "warm", "exec")
        next(RequestParser(config, iter([b"GET / HTTP/1.1\r\nHost: warm\r\n\r\n"]), ("127.0.0.1", 0)))
        app = web.FunctionApp.for_folder("/")
        app.function = lambda: json.loads('{"warm": true}')
        shape_of(app.function)
        environ: WSGIEnvironment = {}
        setup_testing_defaults(environ)
        list(app(environ, lambda *_: lambda _: None))
    web.FunctionApp.spares.append(web.FunctionApp())
