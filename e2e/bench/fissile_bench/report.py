"""The results as a Markdown table and as JSON."""

import dataclasses
import json
import os
import platform
import re
import statistics
import time
from pathlib import Path

from fissile_bench.cluster import Cluster, Json
from fissile_bench.figure import Figure, number, spread


def setting(cluster: Cluster, length: str, build: str) -> Json:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "length": length,
        "build": build,
        "processor": model[1] if model else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "kernel": platform.release(),
        "kubernetes": cluster.request("GET", "/version")["gitVersion"],
        "load before": round(os.getloadavg()[0], 2),
    }


def describe(setting: Json) -> str:
    return "; ".join(f"{name}: {value}" for name, value in setting.items() if value != "")


def write(path: Path, setting: Json, figures: list[Figure]) -> None:
    rows = [{**dataclasses.asdict(figure), "median": figure.median} for figure in figures]
    path.write_text(json.dumps({"setting": setting, "figures": rows}, indent=1) + "\n")


def read(path: Path) -> dict[str, list[float]]:
    return {figure["name"]: figure["samples"] for figure in json.loads(path.read_text())["figures"]}


def table(figures: list[Figure], earlier: dict[str, list[float]]) -> str:
    lines = [["Work", "Median", "Spread", "Baselines (and the multiple of each)", "Note"]]
    for figure in figures:
        low, high = spread(figure.samples)
        lines.append(
            [
                figure.name,
                f"{number(figure.median)} {figure.unit}".strip(),
                f"{number(low)} to {number(high)}, n={len(figure.samples)}" if len(figure.samples) > 1 else "",
                "; ".join(_compare(figure, name, samples) for name, samples in baselines(figure, earlier).items()),
                figure.note,
            ]
        )
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def baselines(figure: Figure, earlier: dict[str, list[float]]) -> dict[str, list[float]]:
    return figure.baselines | ({"other run": earlier[figure.name]} if figure.name in earlier else {})


def _compare(figure: Figure, name: str, samples: list[float]) -> str:
    median = statistics.median(samples)
    return f"{name} {number(median)}" + (f" (x{figure.median / median:.2f})" if median else "")
