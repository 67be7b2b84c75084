"""The parts of Fission that a takeover talks to or hands over from. The first argument names one."""

import hashlib
import hmac
import json
import os
import signal
import socket
import sys
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit


class Handler(BaseHTTPRequestHandler):
    def answer(self, status: int, body: bytes = b"") -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Router(Handler):
    def do_GET(self) -> None:
        self.answer(200, b"fission")


class Storage(Handler):
    def do_GET(self) -> None:
        archive = Path("/archives", Path(parse_qs(urlsplit(self.path).query)["id"][0]).name)
        if not self.is_signed():
            self.answer(401)
        elif archive.is_file():
            self.answer(200, archive.read_bytes())
        else:
            self.answer(404)

    def is_signed(self) -> bool:
        seed = hmac.digest(bytes(32), os.environ["SECRET"].encode(), "sha256")
        key = hmac.digest(seed, b"fission-internal-v1:storagesvc\x01", "sha256")
        minute = int(self.headers.get("X-Fission-Auth-Timestamp", "0")) // 60 * 60
        text = f"GET\n{self.path}\n{hashlib.sha256().hexdigest()}\n{minute}"
        return self.headers.get("X-Fission-Auth-Signature") == hmac.digest(key, text.encode(), "sha256").hex()


def tick() -> None:
    """Reports each second since its start to the test, as a call of the trigger `timer`."""
    host, port = os.environ["WITNESS"].split(":")
    for second in range(int(time.time()) + 1, sys.maxsize):
        time.sleep(max(0, second - time.time()))
        headers = {"ce-source": "/timer", "ce-time": datetime.fromtimestamp(second, UTC).isoformat()}
        with socket.create_connection((host, int(port))) as test:
            test.sendall(json.dumps({"headers": headers, "body": "fission"}).encode() + b"\n")


signal.signal(signal.SIGTERM, lambda *_: sys.exit())
match sys.argv[1]:
    case "router":
        ThreadingHTTPServer(("", 8888), Router).serve_forever()
    case "storagesvc":
        ThreadingHTTPServer(("", 8000), Storage).serve_forever()
    case "timer":
        tick()
    case _:
        signal.pause()
