"""A warm call with the history of calls, against one whose router keeps none."""

from collections.abc import Iterator

from fissile_bench.bench import Bench
from fissile_bench.figure import Figure
from fissile_bench.routers import compare, extra_router, on_other_cores

# It takes minutes to see a difference this small.
OPTIONAL = True


def measure(bench: Bench) -> Iterator[Figure]:
    with (
        on_other_cores(),
        extra_router(bench, {}) as recording,
        extra_router(bench, {"FISSILE_STATE_ENABLED": "false"}) as plain,
    ):
        result = compare(bench, {"recorded": recording, "not recorded": plain})
    note = f"{result.failures} failed"
    yield Figure("Platform CPU for a recorded warm call", "µs", result.cpu.pop("recorded"), result.cpu, note)
