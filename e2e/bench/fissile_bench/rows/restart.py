"""A function with pandas, started for the first time and again after being idle, against its import."""

import contextlib
import http.client
import time
from collections.abc import Iterator

from fissile_bench.bench import Bench
from fissile_bench.calls import PATIENCE
from fissile_bench.cluster import wait_until
from fissile_bench.figure import Figure
from fissile_bench.node import wait_for_calm
from fissile_bench.rows.builds import seconds_until_built, serving, source, with_pandas

POOL = 3
CODE = """
import time
began = time.perf_counter()
import pandas
seconds = time.perf_counter() - began
def main(): return str(seconds)
"""


def start(bench: Bench, environment: str, function: str) -> tuple[float, float]:
    """The seconds of a cold call, and of the import within it."""
    wait_until("the function to be idle", lambda: not bench.cluster.find("Pod", f"functionName={function}"))
    bench.wait_pool(environment, POOL)
    wait_for_calm(bench.size(0, 10, 10))
    with contextlib.closing(http.client.HTTPConnection(bench.router, timeout=PATIENCE)) as connection:
        began = time.perf_counter()
        connection.request("GET", f"/{function}")
        importing = float(connection.getresponse().read())
        seconds = time.perf_counter() - began
    bench.cluster.ready_pods(f"functionName={function}", 1)
    return seconds, importing


def measure(bench: Bench) -> Iterator[Figure]:
    environment, package = bench.environment(POOL, bench.images.python, bench.images.python_builder), bench.name()
    address = bench.platform_pods()[0]["status"]["hostIP"]
    with serving(bench.dependencies, address) as url:
        files = with_pandas(url, address) | {"main.py": CODE}
        spec = {"environment": bench.reference(environment), "source": source(files)}
        seconds_until_built(bench, bench.cluster.create("Package", package, {"spec": spec}))
    function = bench.function(environment, package=package, idletimeout=4)
    bench.wait_routed(function)
    (first, first_import), *again = [start(bench, environment, function) for _ in range(bench.size(2, 4, 8))]
    yield Figure("The first start of a function with pandas", "s", [first], {"its import": [first_import]})
    seconds, imports = map(list, zip(*again, strict=True))
    yield Figure("A function with pandas, started again after being idle", "s", seconds, {"its import": imports})
