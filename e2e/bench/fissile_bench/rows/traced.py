"""A warm call with a tenth of all calls traced, against one with tracing off."""

import contextlib
import os
import re
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from fissile_bench.bench import Bench
from fissile_bench.brokers import free_ports, node_address, running
from fissile_bench.calls import MONITOR_PORT
from fissile_bench.cluster import Json, wait_until
from fissile_bench.figure import Figure
from fissile_bench.routers import compare, extra_router, on_other_cores

# It takes minutes to see a difference this small.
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


def spans(router: Json, results: str) -> int:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://{router['status']['podIP']}:{MONITOR_PORT}/metrics") as page:
        counts = re.findall(rf'fissile_trace_spans_total{{result="(?:{results})"}} (\d+)', page.read().decode())
    return sum(map(int, counts))


def measure(bench: Bench) -> Iterator[Figure]:
    with (
        on_other_cores(),
        collector(bench) as variables,
        extra_router(bench, variables) as tracing,
        extra_router(bench, {}) as plain,
    ):
        result = compare(bench, {"traced": tracing, "off": plain})
        exported = wait_until("exported spans", lambda: spans(tracing, "exported"), seconds=30)
        note = f"{result.failures} failed; {exported:,} spans exported, {spans(tracing, 'failed|dropped'):,} lost"
    yield Figure("Platform CPU for a warm call, 10% traced", "µs", result.cpu.pop("traced"), result.cpu, note)
