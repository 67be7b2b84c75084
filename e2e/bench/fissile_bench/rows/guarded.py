"""A warm call on a route with an API key and a rate limit, against one on an open route."""

import secrets
from collections.abc import Iterator

from fissile_bench.bench import Bench
from fissile_bench.calls import wrk
from fissile_bench.cluster import is_ready, wait_until
from fissile_bench.figure import Figure
from fissile_bench.rows.warm import CONNECTIONS, platform


def measure(bench: Bench) -> Iterator[Figure]:
    contestant = platform(bench, bench.images.compiled)
    name, key = bench.name(), secrets.token_hex(32)
    bench.cluster.create("Secret", name, {"stringData": {"bench": key}})
    route = {
        "relativeurl": f"/{name}",
        "methods": ["GET"],
        "functionref": {"name": contestant.path.removeprefix("/")},
        "auth": {"apiKeys": {"secret": name}},
        # Counted for each call, and never reached.
        "rateLimit": {"perSecond": 200_000, "by": "identity"},
    }
    bench.cluster.create("HTTPTrigger", name, {"spec": route})
    bench.wait_routed(name)
    wait_until("the route's keys", lambda: is_ready(bench.cluster.get("HTTPTrigger", name)))

    routes = {"guarded": (f"/{name}", (f"X-API-Key: {key}",)), "open": (contestant.path, ())}
    cpu: dict[str, list[float]] = {kind: [] for kind in routes}
    latencies: dict[str, list[float]] = {kind: [] for kind in routes}
    failures = 0
    for _ in range(bench.size(1, 3, 7)):
        for kind, (path, headers) in routes.items():
            before = contestant.cpu_seconds()
            load = wrk(bench.router, path, CONNECTIONS, bench.size(1, 2, 5), *headers)
            cpu[kind].append((contestant.cpu_seconds() - before) / load.calls * 1e6)
            latencies[kind].append(wrk(bench.router, path, 1, 1, *headers).median_micros)
            failures += load.failures
    subject = "warm call with an API key and a rate limit"
    yield Figure(f"Platform CPU for a {subject}", "µs", cpu.pop("guarded"), cpu, f"{failures} failed")
    yield Figure(f"A lone {subject}", "µs", latencies.pop("guarded"), latencies)
