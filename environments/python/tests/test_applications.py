import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import pytest
import wsproto
from wsproto.events import AcceptConnection, Request, TextMessage

FORWARDED = {
    "X-Forwarded-Host": "shop.example",
    "X-Forwarded-Proto": "https",
    "X-Forwarded-Prefix": "/my%20shop",
    "X-Fission-Request-ID": "call-7",
}

FLASK = """
from flask import Flask, url_for
app = Flask(__name__)
app.get("/healthz", endpoint="health")(lambda: "mine")
app.get("/broken", endpoint="broken")(lambda: 1 / 0)
@app.get("/orders/<int:number>")
def order(number):
    print("looking it up")
    return url_for("order", number=number, _external=True)
"""

FASTAPI = """
from fastapi import FastAPI, Request
from fastapi.responses import PlainTextResponse
app = FastAPI(default_response_class=PlainTextResponse)
app.get("/healthz")(lambda: "mine")
app.get("/broken")(lambda: 1 / 0)
@app.get("/orders/{number}")
def order(number: int, request: Request):
    print("looking it up")
    return str(request.url_for("order", number=number))
"""

DJANGO = """
from django.conf import settings
from django.http import HttpResponse
from django.urls import path, reverse
from django.core.PROTOCOL import get_PROTOCOL_application
settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], LOGGING_CONFIG=None)
def order(request, number):
    print("looking it up")
    return HttpResponse(request.build_absolute_uri(reverse("order", args=[number])))
urlpatterns = [
    path("healthz", lambda _: HttpResponse("mine")),
    path("broken", lambda _: 1 / 0),
    path("orders/<int:number>", order, name="order"),
]
application = get_PROTOCOL_application()
"""


@pytest.mark.parametrize(
    ("code", "entry_point"),
    [
        (FLASK, ""),
        ({"shop/web.py": FASTAPI}, "shop.web:app"),
        ({"site_/wsgi.py": DJANGO.replace("PROTOCOL", "wsgi")}, "site_.wsgi.application"),
        (DJANGO.replace("PROTOCOL", "asgi"), ""),
    ],
    ids=["Flask", "FastAPI", "Django on WSGI", "Django on ASGI"],
)
def test_an_application_has_its_own_routes_under_the_prefix_and_logs_under_the_request_id(runtime, code, entry_point):
    runtime.load(code, entry_point)
    assert unquote(runtime.call("/orders/7", headers=FORWARDED).text) == "https://shop.example/my shop/orders/7"
    assert "[call-7] looking it up" in runtime.log_with("looking it up")
    assert (runtime.call("/healthz").text, runtime.call("/other").status) == ("mine", 404)
    assert runtime.call("/broken", headers=FORWARDED).status == 500
    assert runtime.log_with("ZeroDivisionError").count("[call-7] ZeroDivisionError: division by zero") == 1


def test_plain_functions_can_be_applications(runtime):
    runtime.load("def main(environ, start):\n  start('200 OK', [])\n  return [environ['PATH_INFO'].encode()]")
    assert runtime.call("/a").text == "/a"


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("def main(event, context): pass", "main(event, context) of the file cannot be called"),
        ("def main(request): pass", "main(request) of the file cannot be called"),
        ("async def main(*, name): pass", "main(*, name) of the file cannot be called"),
        ("main = 7", "main of the file cannot be called: it is of the type int"),
    ],
)
def test_an_entry_point_that_cannot_be_called_fails_its_load(runtime, code, cause):
    answer = runtime.try_load(code)
    assert (answer.status, cause in answer.text) == (500, True), answer.text


def test_a_decorator_may_supply_a_functions_arguments(runtime):
    runtime.load("""
        import functools
        def inject(function):
            return functools.wraps(function)(lambda *arguments: function("a", "b", *arguments))
        @inject
        def main(first, second): return first + second
    """)
    assert runtime.call().text == "ab"


LIVING = """
import asyncio, contextlib, sys
from fastapi import FastAPI, Request, WebSocket
from fastapi.responses import StreamingResponse

@contextlib.asynccontextmanager
async def lifespan(app):
    yield {"loop": asyncio.get_running_loop(), "both": asyncio.Barrier(2)}
    print("closed the pool")

app = FastAPI(lifespan=lifespan)

@app.get("/together")
async def together(request: Request):
    await request.state.both.wait()
    return request.state.loop is asyncio.get_running_loop()

@app.get("/exit")
async def leave():
    sys.exit(3)

@app.post("/length")
async def length(request: Request):
    return len(await request.body())

@app.get("/stream")
def stream():
    async def lines():
        yield "first\\n"
        await asyncio.Event().wait()
    return StreamingResponse(lines())

@app.websocket("/chat")
async def chat(socket: WebSocket):
    await socket.accept()
    print("talking")
    await socket.send_text(f"{await socket.receive_text()} from {socket.url.scheme}")
"""


def test_calls_share_the_loop_and_the_state_of_the_lifespan_which_ends_with_the_pod(runtime):
    runtime.load(LIVING)
    assert runtime.call("/exit").status == 500
    with ThreadPoolExecutor() as pool:
        assert [answer.text for answer in pool.map(runtime.call, ["/together"] * 2)] == ["true", "true"]
    runtime.process.terminate()
    assert runtime.process.wait() == 0
    assert "closed the pool" in runtime.log_path.read_text()


def test_connections_from_before_the_load_reach_an_asgi_application(runtime):
    unused, used = runtime.connect(), runtime.connect()
    unused.connect()
    used.request("GET", "/healthz")
    used.getresponse().read()
    runtime.load(LIVING)
    for connection in (unused, used):
        connection.request("POST", "/length", b"x" * 1_000_000)
        assert json.load(connection.getresponse()) == 1_000_000
        connection.request("GET", "/stream")
        assert connection.getresponse().readline() == b"first\n"


def test_an_asgi_application_takes_websockets(runtime):
    runtime.load(LIVING)
    client = wsproto.WSConnection(wsproto.ConnectionType.CLIENT)
    with socket.create_connection(("127.0.0.1", runtime.port), timeout=60) as connection:

        def exchange(event):
            connection.sendall(client.send(event))
            client.receive_data(connection.recv(4096))
            return next(client.events())

        headers = [(name.encode(), value.encode()) for name, value in FORWARDED.items()]
        assert isinstance(exchange(Request("shop", "/chat", extra_headers=headers)), AcceptConnection)
        assert exchange(TextMessage("hello")).data == "hello from wss"
    assert "[call-7] talking" in runtime.log_with("talking")


@pytest.mark.parametrize(
    "code",
    [
        LIVING.replace("    yield {", "    raise OSError('no database')\n    yield {"),
        "async def app(scope, receive, send):\n  await receive()\n  raise OSError('no database')",
    ],
    ids=["reported", "raised"],
)
def test_a_lifespan_that_fails_fails_the_load(runtime, code):
    answer = runtime.try_load(code)
    assert answer.status == 500
    assert answer.text.startswith("the application's lifespan did not start")
    assert answer.text.endswith("OSError: no database\n")


def test_an_asgi_application_is_refused_in_a_shared_interpreter(runtime):
    assert "needs a process of its own" in runtime.try_load(LIVING, uid="first").text
    runtime.load(FLASK, uid="other")
    assert runtime.call("/healthz").text == "mine"
