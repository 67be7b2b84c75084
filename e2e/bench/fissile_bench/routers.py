"""Warm calls through routers with other settings."""

import subprocess
from dataclasses import replace

from fissile_bench.bench import Bench
from fissile_bench.calls import status_of, wrk
from fissile_bench.cluster import wait_until
from fissile_bench.rows.warm import CONNECTIONS, Contestant

ROUTERS = "app.kubernetes.io/component=router"


def set_variables(bench: Bench, changes: list[str]) -> None:
    """Returns once the old routers have gone."""
    for command in (["set", "env", "deployment/router", *changes], ["rollout", "status", "deployment/router"]):
        subprocess.run(["kubectl", f"--namespace={bench.platform}", *command], check=True, stdout=subprocess.DEVNULL)

    def are_all_new() -> bool:
        return all(
            "deletionTimestamp" not in it["metadata"] for it in bench.cluster.find("Pod", ROUTERS, bench.platform)
        )

    wait_until("the old routers to go", are_all_new)


def measure_with(bench: Bench, contestant: Contestant, changes: list[str], cpu: list[float]) -> int:
    """Adds samples of the microseconds for a call to `cpu`, and gives the number of failed calls."""
    set_variables(bench, changes)
    contestant = replace(contestant, processes=[bench.platform_processes(), contestant.processes[-1]])
    wait_until("the new routers", lambda: status_of(bench.router, contestant.path) == 200)
    failures = wrk(bench.router, contestant.path, CONNECTIONS, 1).failures
    for _ in range(bench.size(1, 2, 3)):
        before = contestant.cpu_seconds()
        load = wrk(bench.router, contestant.path, CONNECTIONS, bench.size(1, 2, 5))
        cpu.append((contestant.cpu_seconds() - before) / load.calls * 1e6)
        failures += load.failures
    return failures
