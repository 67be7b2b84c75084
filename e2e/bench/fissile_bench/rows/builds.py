"""A build after an edit of the source, against the first one, with pandas and with 200 npm packages."""

import base64
import contextlib
import functools
import http.server
import io
import json
import threading
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

from fissile_bench import dependencies
from fissile_bench.bench import Bench
from fissile_bench.cluster import Json, wait_until
from fissile_bench.figure import Figure
from fissile_bench.node import wait_for_calm


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextlib.contextmanager
def serving(folder: Path, address: str) -> Iterator[str]:
    with http.server.ThreadingHTTPServer((address, 0), functools.partial(QuietHandler, directory=folder)) as server:
        server.socket.listen(256)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{address}:{server.server_port}"
        finally:
            server.shutdown()


def source(files: dict[str, str]) -> Json:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return {"type": "literal", "literal": base64.b64encode(content.getvalue()).decode()}


def with_pandas(url: str, address: str) -> dict[str, str]:
    return {"requirements.txt": f"--no-index\n--find-links {url}/\n--trusted-host {address}\n{dependencies.PYTHON}\n"}


def seconds_until_built(bench: Bench, package: Json) -> float:
    def is_built() -> bool:
        status = bench.cluster.get("Package", package["metadata"]["name"]).get("status", {})
        if status.get("buildstatus") == "failed":
            raise RuntimeError(f"the build failed: {status.get('buildlog')}")
        is_current = status.get("observedGeneration") == package["metadata"]["generation"]
        return bool(is_current and status["buildstatus"] == "succeeded")

    began = time.monotonic()
    wait_until("a build", is_built, pause=0.02)
    return time.monotonic() - began


def compare(bench: Bench, title: str, images: tuple[str, str], files: dict[str, str], edited: str) -> Figure:
    environment = bench.reference(bench.environment(0, *images))
    first, second = [], []
    for _ in range(bench.size(1, 1, 5)):
        name = bench.name()
        wait_for_calm(bench.size(0, 5, 5))
        spec = {"environment": environment, "source": source(files | {edited: "1"})}
        first.append(seconds_until_built(bench, bench.cluster.create("Package", name, {"spec": spec})))
        wait_for_calm(bench.size(0, 5, 5))
        edit = {"spec": {"source": source(files | {edited: "2"})}}
        second.append(seconds_until_built(bench, bench.cluster.patch("Package", name, edit)))
    return Figure(f"A build after an edit, with {title}", "s", second, {"first build": first})


def measure(bench: Bench) -> Iterator[Figure]:
    images, address = bench.images, bench.platform_pods()[0]["status"]["hostIP"]
    with serving(bench.dependencies, address) as url:
        yield compare(bench, "pandas", (images.python, images.python_builder), with_pandas(url, address), "main.py")

        lock = json.loads((bench.dependencies / dependencies.LOCK).read_text())
        packages = [package for package in lock["packages"].values() if "resolved" in package]
        for package in packages:
            package["resolved"] = f"{url}/{package['resolved']}"
        files = {"package.json": dependencies.manifest(), dependencies.LOCK: json.dumps(lock)}
        yield compare(bench, f"{len(packages)} npm packages", (images.node, images.node_builder), files, "index.js")
