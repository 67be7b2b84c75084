"""What a row works with: the platform, and short ways to put functions on it."""

import base64
import contextlib
import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from fissile_bench.calls import status_of
from fissile_bench.cluster import Cluster, Json, wait_until
from fissile_bench.node import Processes

T = TypeVar("T")

LENGTHS = ("smoke", "short", "full")
CODE = "def main():\n    return 'ok'\n"
RUNTIME_PORT = 8888
SIDECAR = "fetcher"


@dataclass(frozen=True)
class Images:
    compiled: str
    python: str
    nginx: str
    haproxy: str
    node: str
    binary: str
    go_builder: str
    python_builder: str
    node_builder: str
    fission_node: str | None


class Bench:
    """Objects are spelled out in full, so that Fission takes them too. All are deleted after each row."""

    def __init__(
        self, cluster: Cluster, platform: str, router: str | None, images: Images, length: str, dependencies: Path
    ) -> None:
        self.cluster = cluster
        self.platform = platform
        self.router = router or f"{cluster.get('Service', 'router', platform)['spec']['clusterIP']}:80"
        self.images = images
        self.dependencies = dependencies
        self._length = length
        self._numbers = itertools.count()

    @contextlib.contextmanager
    def apart(self) -> Iterator["Bench"]:
        """For objects that must be gone before the row goes on."""
        cluster = self.cluster.apart()
        try:
            yield self.within(cluster)
        finally:
            cluster.clear()

    def within(self, cluster: Cluster) -> "Bench":
        return Bench(cluster, self.platform, self.router, self.images, self._length, self.dependencies)

    def size(self, smoke: T, short: T, full: T) -> T:
        return (smoke, short, full)[LENGTHS.index(self._length)]

    def name(self) -> str:
        return f"{self.cluster.run}-{next(self._numbers)}"

    def reference(self, name: str) -> Json:
        return {"name": name, "namespace": self.cluster.namespace}

    def environment(self, pool: int, image: str | None = None, builder: str | None = None, shared: bool = False) -> str:
        name = self.name()
        runtime = {"image": image or self.images.compiled}
        spec = {"version": 3, "poolsize": pool, "runtime": runtime, "terminationGracePeriod": 5}
        if shared:
            spec["allowedFunctionsPerContainer"] = "infinite"
        if builder:
            spec["builder"] = {"image": builder, "command": "build"}
        self.cluster.create("Environment", name, {"spec": spec})
        return name

    def package(self, environment: str, code: str, field: str = "deployment") -> str:
        name = self.name()
        archive = {"type": "literal", "literal": base64.b64encode(code.encode()).decode()}
        self.cluster.create("Package", name, {"spec": {"environment": self.reference(environment), field: archive}})
        return name

    def function(self, environment: str, secret: bool = False, package: str | None = None, **spec: object) -> str:
        """A Function behind GET `/<its name>`. By default it has a Package of its own."""
        name = self.name()
        package = package or self.package(environment, f"{CODE}# {name}\n")
        if secret:
            self.cluster.create("Secret", name, {"stringData": {"key": name}})
            spec["secrets"] = [self.reference(name)]
        spec |= {
            "environment": self.reference(environment),
            "package": {"packageref": self.reference(package), "functionName": "main"},
            "InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": {"ExecutorType": "poolmgr"}},
        }
        self.cluster.create("Function", name, {"spec": spec})
        self.route(name, name)
        return name

    def route(self, name: str, function: str) -> None:
        spec = {"relativeurl": f"/{name}", "methods": ["GET"], "functionref": {"type": "name", "name": function}}
        self.cluster.create("HTTPTrigger", name, {"spec": spec})

    def wait_routed(self, *names: str, pause: float = 0.1) -> None:
        """Calls no function: the wrong method is answered 405. Several connections reach every router."""
        for name in names:

            def known(path: str = f"/{name}") -> bool:
                return all(status_of(self.router, path, "DELETE") == 405 for _ in range(8))

            wait_until(f"the route {name}", known, pause=pause)

    def wait_pool(self, environment: str, size: int) -> None:
        """Until the pool is full, and the node has calmed down from filling it."""
        self.cluster.ready_pods(f"environmentName={environment},managed=true", size)
        time.sleep(self.size(0, 0.5, 1))

    def pod(self, image: str, mounts: dict[str, str], app: str = "", arguments: tuple[str, ...] = ()) -> str:
        """Starts a pod outside the platform, with a ConfigMap (or `""`, an empty folder) at each mount path."""
        name = self.name()
        sources: list[Json] = [
            {"configMap": {"name": source}} if source else {"emptyDir": {}} for source in mounts.values()
        ]
        container = {
            "name": "main",
            "image": image,
            "args": arguments,
            # When the CPU is short, requests decide who gets it: a router's for a proxy, else a function pod's.
            "resources": {"requests": {"cpu": "20m" if image in (self.images.nginx, self.images.haproxy) else "5m"}},
            "volumeMounts": [{"name": f"v{index}", "mountPath": path} for index, path in enumerate(mounts)],
        }
        spec = {
            "containers": [container],
            "volumes": [{"name": f"v{index}"} | source for index, source in enumerate(sources)],
            "automountServiceAccountToken": False,
            "terminationGracePeriodSeconds": 1,
        }
        self.cluster.create("Pod", name, {"spec": spec}, {"app": app or name})
        return name

    def runtime_address(self, pod: str) -> str:
        """Of a runtime started by `pod`, once it answers."""
        address = f"{self.cluster.ready_pods(f'app={pod}', 1)[0]['status']['podIP']}:{RUNTIME_PORT}"
        wait_until(f"{pod} to listen", lambda: status_of(address, "/healthz") == 200)
        return address

    def platform_pods(self) -> list[Json]:
        """The pods in the platform's namespace, but for those of functions."""
        pods = self.cluster.find("Pod", "!environmentName", self.platform)
        return [
            pod for pod in pods if pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
        ]

    def platform_processes(self) -> Processes:
        return Processes(self.platform_pods())
