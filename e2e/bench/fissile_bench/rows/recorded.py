"""A warm call with the history of calls, against one whose router keeps none. It restarts the routers."""

from collections.abc import Iterator

from fissile_bench.bench import Bench
from fissile_bench.figure import Figure
from fissile_bench.routers import measure_with, set_variables
from fissile_bench.rows.warm import platform

# Other rows would meet new routers.
OPTIONAL = True

SETTINGS = {"not recorded": ["FISSILE_STATE_ENABLED=false"], "recorded": ["FISSILE_STATE_ENABLED-"]}


def measure(bench: Bench) -> Iterator[Figure]:
    contestant = platform(bench, bench.images.compiled)
    cpu: dict[str, list[float]] = {kind: [] for kind in SETTINGS}
    failures = 0
    try:
        for _ in range(bench.size(1, 2, 4)):
            for kind, changes in SETTINGS.items():
                failures += measure_with(bench, contestant, changes, cpu[kind])
    finally:
        set_variables(bench, SETTINGS["recorded"])
    yield Figure("Platform CPU for a recorded warm call", "µs", cpu.pop("recorded"), cpu, f"{failures} failed")
