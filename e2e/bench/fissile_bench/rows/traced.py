"""A warm call with a tenth of all calls traced, against one with tracing off. It restarts the routers."""

import contextlib
import os
import re
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from fissile_bench.bench import Bench
from fissile_bench.brokers import free_ports, node_address, running
from fissile_bench.calls import MONITOR_PORT
from fissile_bench.cluster import wait_until
from fissile_bench.figure import Figure
from fissile_bench.routers import ROUTERS, measure_with, set_variables
from fissile_bench.rows.warm import platform

# Other rows would meet new routers, and an install's own tracing would be turned off.
OPTIONAL = True

CONFIG = Path(__file__).parents[3] / "testbed/collector/config.yaml"


@contextlib.contextmanager
def collector(bench: Bench) -> Iterator[dict[str, str]]:
    """Gives the variables with which a router sends to it."""
    address = node_address(bench)
    grpc, http = free_ports(address, 2)
    own = [
        f"GRPC_ADDRESS={address}:{grpc}",
        f"HTTP_ADDRESS={address}:{http}",
        "TOKEN=bench",
        f"SPANS_FILE={os.devnull}",
    ]
    with running(["env", *own, "testbed-collector", f"--config={CONFIG}"], address, grpc):
        yield {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{address}:{grpc}",
            "OTEL_EXPORTER_OTLP_HEADERS": "authorization=Bearer%20bench",
            "OTEL_TRACES_SAMPLER": "parentbased_traceidratio",
            "OTEL_TRACES_SAMPLER_ARG": "0.1",
        }


def spans(bench: Bench, results: str) -> int:
    opener, total = urllib.request.build_opener(urllib.request.ProxyHandler({})), 0
    for pod in bench.cluster.find("Pod", ROUTERS, bench.platform):
        with opener.open(f"http://{pod['status']['podIP']}:{MONITOR_PORT}/metrics") as page:
            counts = re.findall(rf'fissile_trace_spans_total{{result="(?:{results})"}} (\d+)', page.read().decode())
        total += sum(map(int, counts))
    return total


def measure(bench: Bench) -> Iterator[Figure]:
    contestant = platform(bench, bench.images.compiled)
    cpu: dict[str, list[float]] = {"traced": [], "off": []}
    failures = exported = lost = 0
    with collector(bench) as variables:
        on, off = [f"{name}={value}" for name, value in variables.items()], [f"{name}-" for name in variables]
        try:
            for _ in range(bench.size(1, 2, 4)):
                for kind, changes in (("traced", on), ("off", off)):
                    failures += measure_with(bench, contestant, changes, cpu[kind])
                    if kind == "traced":
                        exported += wait_until("exported spans", lambda: spans(bench, "exported"), seconds=30)
                        lost += spans(bench, "failed|dropped")
        finally:
            set_variables(bench, off)
    note = f"{failures} failed; {exported:,} spans exported, {lost:,} lost"
    yield Figure("Platform CPU for a warm call, 10% traced", "µs", cpu.pop("traced"), cpu, note)
