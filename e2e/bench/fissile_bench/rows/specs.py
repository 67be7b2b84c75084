"""Applying a spec directory of 500 functions, against a quarter of it."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from fissile_bench.bench import CODE, Bench
from fissile_bench.cluster import Json
from fissile_bench.figure import Figure

RATIO = 4


def documents(name: str, environment: str) -> list[Json]:
    specs = {
        "Package": {"environment": {"name": environment}, "deployment": {"url": f"archive://{name}"}},
        "Function": {"environment": {"name": environment}, "package": {"packageref": {"name": name}}},
        "HTTPTrigger": {"relativeurl": f"/{name}", "methods": ["GET"], "functionref": {"type": "name", "name": name}},
    }
    objects: list[Json] = [
        {"apiVersion": "fission.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}
        for kind, spec in specs.items()
    ]
    return [{"kind": "ArchiveUploadSpec", "name": name, "include": [f"{name}/*"]}, *objects]


def apply_twice(bench: Bench, environment: str, functions: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)

        def spec(verb: str) -> tuple[float, str]:
            command, began = ["fissile", "-v0", "-n", bench.cluster.namespace, "spec", verb], time.monotonic()
            printed = subprocess.run(command, cwd=root, check=True, stdout=subprocess.PIPE, text=True).stdout
            return time.monotonic() - began, printed

        spec("init")
        for name in (bench.name() for _ in range(functions)):
            (root / name).mkdir()
            (root / name / "main.py").write_text(CODE)
            (root / name / "name.txt").write_text(name)
            (root / "specs" / f"{name}.yaml").write_text("\n---\n".join(map(json.dumps, documents(name, environment))))
        try:
            (first, created), (second, unchanged) = spec("apply"), spec("apply")
        finally:
            spec("destroy")
    if f"{functions} functions created" not in created or unchanged != "Everything up to date.\n":
        raise RuntimeError(f"the applies printed {created[:200]!r} and {unchanged[:200]!r}")
    return first, second


def measure(bench: Bench) -> Iterator[Figure]:
    environment, large = bench.environment(0), bench.size(20, 500, 500)
    small = large // RATIO
    rounds = [[apply_twice(bench, environment, size) for size in (small, large)] for _ in range(bench.size(1, 1, 3))]
    for index, which in enumerate(("First", "Second")):
        yield Figure(
            f"{which} spec apply of {large} functions",
            "s",
            [of_large[index] for _, of_large in rounds],
            {f"{RATIO} times that of {small}": [RATIO * of_small[index] for of_small, _ in rounds]},
        )
