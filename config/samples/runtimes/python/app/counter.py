"""An ASGI application with no framework. FastAPI's and Django's are served in the same way."""

import itertools
import json


async def app(scope, receive, send):
    if scope["type"] == "lifespan":
        await receive()
        scope["state"]["calls"] = itertools.count(1)
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await send({"type": "lifespan.shutdown.complete"})
    elif scope["type"] == "http":
        body = json.dumps({"call": next(scope["state"]["calls"]), "root": scope["root_path"], "path": scope["path"]})
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"application/json")]})
        await send({"type": "http.response.body", "body": body.encode()})
