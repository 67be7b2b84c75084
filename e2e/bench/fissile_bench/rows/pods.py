"""What loaded pods cost while nothing is called."""

import time
from collections.abc import Iterator
from statistics import median

from fissile_bench.bench import SIDECAR, Bench
from fissile_bench.calls import at_once
from fissile_bench.cluster import Json, in_parallel
from fissile_bench.figure import Figure, number
from fissile_bench.node import Processes


def load(bench: Bench, environment: str, pool: int, total: int) -> list[Json]:
    """Calls new functions, a pool's worth at a time, until there are `total` loaded pods."""
    loaded = f"environmentName={environment},functionName"
    while (present := len(bench.cluster.find("Pod", loaded))) < total:
        count = min(pool, total - present)
        functions = in_parallel(lambda _: bench.function(environment, idletimeout=3600), range(count))
        bench.wait_routed(*functions)
        bench.wait_pool(environment, pool)
        if failed := at_once(bench.router, [f"/{function}" for function in functions])[1]:
            raise RuntimeError(f"{failed} functions did not load")
        bench.cluster.ready_pods(loaded, present + count)
    bench.wait_pool(environment, pool)
    return bench.cluster.find("Pod", loaded)


def cpu_shares(groups: list[Processes], seconds: int) -> list[float]:
    """The percentage of a core that each group takes."""
    before = [group.cpu_seconds() for group in groups]
    time.sleep(seconds)
    return [(group.cpu_seconds() - then) / seconds * 100 for group, then in zip(groups, before, strict=True)]


def measure(bench: Bench) -> Iterator[Figure]:
    pool = bench.size(2, 5, 10)
    environment = bench.environment(pool)
    bench.wait_pool(environment, pool)
    empty = bench.platform_processes().pss_mib()
    pods = load(bench, environment, pool, bench.size(2, 10, 40))
    sizes = [Processes([pod], SIDECAR).pss_mib() for pod in pods]
    yield Figure(f"Memory (PSS) of one sidecar among {len(pods)} loaded pods", "MiB", sizes)

    pods = load(bench, environment, pool, bench.size(2, 10, 100))
    each = (bench.platform_processes().pss_mib() - empty) * 1024 / len(pods)
    yield Figure(f"Memory of the platform for each of {len(pods)} loaded pods", "KiB", [each])
    groups, seconds = [bench.platform_processes(), Processes(pods, SIDECAR)], bench.size(1, 5, 30)
    windows = [cpu_shares(groups, seconds) for _ in range(bench.size(1, 3, 5))]
    note = f"the sidecars take {number(median(sidecars for _, sidecars in windows))} of it"
    yield Figure(
        f"CPU of the idle platform with {len(pods)} loaded pods", "% of a core", list(map(sum, windows)), note=note
    )
