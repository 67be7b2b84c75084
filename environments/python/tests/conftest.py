"""Starts the real runtime as a process, and talks to it as the platform does."""

import http.client
import json
import os
import socket
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass
class Answer:
    status: int
    text: str
    headers: http.client.HTTPMessage


class Runtime:
    def __init__(self, folder):
        self.volume = folder / "userfunc"
        self.volume.mkdir()
        self.log_path = folder / "log"
        # Bound and not listening, it keeps the port from anyone but the runtime.
        self.reservation = socket.socket()
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reservation.bind(("", 0))
        self.port = self.reservation.getsockname()[1]
        variables = {
            "PYTHONPATH": str(Path(__file__).parents[1]),
            "PYTHONDONTWRITEBYTECODE": "1",
            "RUNTIME_PORT": str(self.port),
            "USERFUNCVOL": str(self.volume),
        }
        with self.log_path.open("w") as log:
            command = [sys.executable, "-P", "-m", "fissile_runtime"]
            self.process = subprocess.Popen(command, env=os.environ | variables, stdout=log, stderr=log)

    def wait_until_listening(self):
        while True:
            assert self.process.poll() is None, self.log_path.read_text()
            try:
                return self.call("/healthz")
            except ConnectionRefusedError:
                time.sleep(0.02)

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def call(self, path="/", method="GET", body=None, headers=None):
        connection = self.connect()
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        answer = Answer(response.status, response.read().decode(), response.headers)
        connection.close()
        return answer

    def try_load(self, code, entry_point="", uid="only"):
        """`code` is the text of one file, or a package's files by name. With a `uid`, it shares the pod."""
        path = self.volume / ("deployarchive" if uid == "only" else uid)
        files = {path: code} if isinstance(code, str) else {path / name: text for name, text in code.items()}
        for file, text in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(textwrap.dedent(text))
        request = {"filepath": str(path), "functionName": entry_point, "FunctionMetadata": {"uid": uid}}
        return self.call("/v2/specialize", "POST", json.dumps(request))

    def load(self, *args, **options):
        answer = self.try_load(*args, **options)
        assert answer.status == 200, answer.text

    def log_with(self, words):
        """The log's lines, once one of them holds `words`."""
        deadline = time.monotonic() + 60
        while words not in (log := self.log_path.read_text()):
            assert time.monotonic() < deadline, log
            time.sleep(0.02)
        return log.splitlines()


@pytest.fixture
def runtime(tmp_path):
    runtime = Runtime(tmp_path)
    runtime.wait_until_listening()
    yield runtime
    runtime.process.kill()
    runtime.process.wait()
    runtime.reservation.close()
