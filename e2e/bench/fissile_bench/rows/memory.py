"""Memory of the idle install."""

from collections import defaultdict
from collections.abc import Iterator

from fissile_bench.bench import Bench
from fissile_bench.figure import Figure, number
from fissile_bench.node import Processes


def measure(bench: Bench) -> Iterator[Figure]:
    parts: dict[str, list[float]] = defaultdict(list)
    for pod in bench.platform_pods():
        parts[pod["spec"]["containers"][0]["name"]].append(Processes([pod]).pss_mib())
    note = ", ".join(f"{name} {' + '.join(map(number, sizes))}" for name, sizes in parts.items())
    note += f"; {number(bench.platform_processes().pss_mib('Pss_Anon'))} MiB in all are not backed by a file"
    yield Figure("Memory (PSS) of the idle install", "MiB", [sum(map(sum, parts.values()))], note=note)
