"""The Kubernetes API, through `kubectl proxy`, in one namespace."""

import contextlib
import json
import secrets
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Json = dict[str, Any]
T = TypeVar("T")

# In the order of deletion.
KINDS = {
    "HTTPTrigger": "httptriggers",
    "TimeTrigger": "timetriggers",
    "KubernetesWatchTrigger": "kuberneteswatchtriggers",
    "MessageQueueTrigger": "messagequeuetriggers",
    "FunctionAlias": "functionaliases",
    "Function": "functions",
    "FunctionVersion": "functionversions",
    "Package": "packages",
    "Environment": "environments",
    "Pod": "pods",
    "Service": "services",
    "ConfigMap": "configmaps",
    "Secret": "secrets",
}
CORE = {"Pod", "Service", "ConfigMap", "Secret"}
RUN_LABEL = "fissile-bench"


def wait_until(what: str, probe: Callable[[], T | None], seconds: float = 300, pause: float = 0.1) -> T:
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:.0f} s for {what}")
        time.sleep(pause)
    return found


def is_ready(thing: Json) -> bool:
    conditions = thing.get("status", {}).get("conditions", [])
    ready = any(condition["type"] == "Ready" and condition["status"] == "True" for condition in conditions)
    return ready and "deletionTimestamp" not in thing["metadata"]


class Cluster:
    """Whatever is created here bears the run's label, and nothing else is ever deleted."""

    def __init__(self, address: str, namespace: str | None) -> None:
        self._address = address
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self._created: set[str] = set()
        self._environments: set[str] = set()
        self.run = f"bench-{secrets.token_hex(3)}"
        self.namespace = namespace or self.run

    @classmethod
    @contextlib.contextmanager
    def open(cls, namespace: str | None) -> Iterator["Cluster"]:
        command = ["kubectl", "proxy", "--port=0"]
        with (
            subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy,
            contextlib.ExitStack() as afterwards,
        ):
            afterwards.callback(proxy.terminate)
            if not proxy.stdout or not (greeting := proxy.stdout.readline().split()):
                raise RuntimeError("kubectl proxy did not start")
            cluster = cls(greeting[-1], namespace)
            if not namespace:
                cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": cluster.namespace}})
                afterwards.callback(cluster.request, "DELETE", f"/api/v1/namespaces/{cluster.namespace}")
                accounts = f"/api/v1/namespaces/{cluster.namespace}/serviceaccounts"
                wait_until("the namespace's service account", lambda: cluster.request("GET", accounts)["items"])
            yield cluster

    def apart(self) -> "Cluster":
        """The same namespace under another label, so that what is created there can be cleared alone."""
        return Cluster(self._address, self.namespace)

    def request(self, method: str, path: str, body: Json | None = None) -> Json:
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(f"http://{self._address}{path}", data, method=method)
        request.add_header("Content-Type", "application/merge-patch+json" if method == "PATCH" else "application/json")
        try:
            with self._opener.open(request, timeout=600) as response:
                answer: Json = json.load(response)
                return answer
        except urllib.error.HTTPError as error:
            raise RuntimeError(f"{method} {path}: {error.read().decode()}") from None

    def create(self, kind: str, name: str, fields: Json, labels: dict[str, str] | None = None) -> Json:
        self._created.add(kind)
        if kind == "Environment":
            self._environments.add(name)
        metadata = {"name": name, "labels": {RUN_LABEL: self.run} | (labels or {})}
        version = "v1" if kind in CORE else "fission.io/v1"
        return self.request(
            "POST", self._path(kind), {"apiVersion": version, "kind": kind, "metadata": metadata} | fields
        )

    def patch(self, kind: str, name: str, fields: Json) -> Json:
        return self.request("PATCH", f"{self._path(kind)}/{name}", fields)

    def get(self, kind: str, name: str, namespace: str | None = None) -> Json:
        return self.request("GET", f"{self._path(kind, namespace)}/{name}")

    def find(self, kind: str, selector: str = "", namespace: str | None = None) -> list[Json]:
        items: list[Json] = self.request("GET", f"{self._path(kind, namespace)}?labelSelector={selector}")["items"]
        return items

    def ready_pods(self, selector: str, count: int) -> list[Json]:
        def probe() -> list[Json] | None:
            ready = [pod for pod in self.find("Pod", selector) if is_ready(pod)]
            return ready if len(ready) >= count else None

        return wait_until(f"{count} ready pods with {selector}", probe)

    def clear(self) -> None:
        """Deletes what was created, and waits for its pods to go, lest they disturb the next row."""
        ours = f"{RUN_LABEL}={self.run}"
        for kind in KINDS:
            if kind in self._created:
                self.request("DELETE", f"{self._path(kind)}?labelSelector={ours}")
        selectors = [ours, *(f"environmentName={name}" for name in self._environments)]
        wait_until("pods to go", lambda: not any(self.find("Pod", selector) for selector in selectors), 600)
        self._created.clear()
        self._environments.clear()

    def _path(self, kind: str, namespace: str | None = None) -> str:
        root = "/api/v1" if kind in CORE else "/apis/fission.io/v1"
        return f"{root}/namespaces/{namespace or self.namespace}/{KINDS[kind]}"


def in_parallel(make: Callable[[int], T], numbers: Iterable[int]) -> list[T]:
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(make, numbers))
