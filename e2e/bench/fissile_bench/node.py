"""What containers cost, read from /proc. The benchmark must run as root on their node."""

import contextlib
import ctypes
import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from fissile_bench.cluster import Json


class Processes:
    """All processes of some pods' containers, or of only those called `container`."""

    def __init__(self, pods: Iterable[Json], container: str | None = None) -> None:
        statuses = [status for pod in pods for status in pod["status"].get("containerStatuses", [])]
        chosen = [status for status in statuses if container in (None, status["name"]) and "running" in status["state"]]
        wanted = {status["containerID"].partition("://")[2] for status in chosen}
        self._folders: list[Path] = []
        found: set[str] = set()
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if ids := wanted.intersection(re.findall(r"[0-9a-f]{64}", (folder / "cgroup").read_text())):
                    self._folders.append(folder)
                    found |= ids
        if not wanted or found != wanted:
            raise RuntimeError(f"only {len(found)} of {len(wanted)} containers run on this machine")

    def cpu_seconds(self) -> float:
        """User and system time so far."""
        fields = [(folder / "stat").read_text().rpartition(")")[2].split() for folder in self._folders]
        return sum(int(field[11]) + int(field[12]) for field in fields) / os.sysconf("SC_CLK_TCK")

    def pin(self, cores: set[int]) -> None:
        for folder in self._folders:
            for thread in (folder / "task").iterdir():
                os.sched_setaffinity(int(thread.name), cores)

    def pss_mib(self, field: str = "Pss") -> float:
        """`Pss_Anon` is the part that no file backs, and that the kernel therefore cannot drop."""
        pages = "".join((folder / "smaps_rollup").read_text() for folder in self._folders)
        return sum(map(int, re.findall(rf"(?m)^{field}: +(\d+)", pages))) / 1024

    def peak_mib(self) -> float:
        """The most that any one of them has ever had resident."""
        statuses = "".join((folder / "status").read_text() for folder in self._folders)
        return max(map(int, re.findall(r"(?m)^VmHWM:\s+(\d+)", statuses))) / 1024

    @contextlib.contextmanager
    def network(self) -> Iterator[None]:
        """Sockets that this thread opens meanwhile are in the first one's pod."""
        with Path("/proc/thread-self/ns/net").open("rb") as own, (self._folders[0] / "ns/net").open("rb") as pod:
            _enter_namespace(pod)
            try:
                yield
            finally:
                _enter_namespace(own)


def _enter_namespace(namespace: BinaryIO) -> None:
    # os.setns needs Python 3.12.
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
        raise OSError(ctypes.get_errno(), f"cannot enter {namespace.name}")


def wait_for_calm(seconds: int = 60) -> None:
    """Until this machine has been nine tenths idle for a second, or the time is up."""

    def ticks() -> tuple[int, int]:
        counts = [int(count) for count in Path("/proc/stat").read_text().split()[1:9]]
        return counts[3], sum(counts)

    for _ in range(seconds):
        idle_before, all_before = ticks()
        time.sleep(1)
        idle, total = ticks()
        if idle - idle_before >= 0.9 * (total - all_before):
            return
