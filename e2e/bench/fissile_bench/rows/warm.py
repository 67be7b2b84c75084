"""Warm calls: CPU, throughput and latency, against nginx, HAProxy and a direct call."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from fissile_bench.bench import CODE, RUNTIME_PORT, SIDECAR, Bench
from fissile_bench.calls import Connection, status_of, wrk
from fissile_bench.cluster import wait_until
from fissile_bench.figure import Figure
from fissile_bench.node import Processes
from fissile_bench.rows.cold import BareRuntime

CONNECTIONS, REPLICAS = 32, 2

NGINX = """
daemon off;
worker_processes 1;
pid /tmp/pid;
events { worker_connections 4096; }
http {
  access_log off;
  client_body_temp_path /tmp/body; proxy_temp_path /tmp/proxy; fastcgi_temp_path /tmp/fastcgi;
  uwsgi_temp_path /tmp/uwsgi; scgi_temp_path /tmp/scgi;
  keepalive_requests 100000000;
  upstream runtime { server RUNTIME; keepalive 64; keepalive_requests 100000000; }
  server {
    listen 8888;
    location / {
      proxy_pass http://runtime;
      proxy_http_version 1.1;
      proxy_set_header Connection "";
      proxy_set_header X-Fission-Function-Name bench-000000-0;
      proxy_set_header X-Fission-Function-Namespace bench-000000;
      proxy_set_header X-Fission-Function-Uid 00000000-0000-0000-0000-000000000000;
      proxy_set_header X-Fission-Function-Resourceversion 10000;
      proxy_set_header X-Fission-Full-Url $request_uri;
      proxy_set_header X-Fission-Request-Id $request_id;
      proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
      proxy_set_header Forwarded "host=$http_host;";
      proxy_set_header X-Forwarded-Host $http_host;
      proxy_set_header X-Forwarded-Proto $scheme;
      add_header X-Fission-Request-Id $request_id;
      add_header X-Content-Type-Options nosniff;
      add_header Vary Origin;
    }
  }
}
"""

HAPROXY = """
global
  nbthread 1
  maxconn 4096
defaults
  mode http
  timeout connect 3s
  timeout client 60s
  timeout server 60s
frontend calls
  bind :8888
  unique-id-format %[uuid()]
  default_backend runtime
backend runtime
  http-reuse always
  option forwardfor
  http-request set-header X-Fission-Function-Name bench-000000-0
  http-request set-header X-Fission-Function-Namespace bench-000000
  http-request set-header X-Fission-Function-Uid 00000000-0000-0000-0000-000000000000
  http-request set-header X-Fission-Function-Resourceversion 10000
  http-request set-header X-Fission-Full-Url %[url]
  http-request set-header X-Fission-Request-Id %[unique-id]
  http-request set-header Forwarded "host=%[req.hdr(host)];"
  http-request set-header X-Forwarded-Host %[req.hdr(host)]
  http-request set-header X-Forwarded-Proto http
  http-response set-header X-Fission-Request-Id %[unique-id]
  http-response set-header X-Content-Type-Options nosniff
  http-response set-header Vary Origin
  server runtime RUNTIME
"""


@dataclass(frozen=True)
class Contestant:
    address: str
    path: str
    # All that works on a call, but for the caller and the runtime.
    processes: list[Processes]

    def cpu_seconds(self) -> float:
        return sum(processes.cpu_seconds() for processes in self.processes)


def proxy(bench: Bench, image: str, configuration: str, arguments: tuple[str, ...]) -> Contestant:
    name = bench.name()
    bench.cluster.create("ConfigMap", name, {"data": {"file": configuration}})
    for _ in range(REPLICAS):
        bench.pod(image, {"/conf": name, "/tmp": ""}, name, arguments)
    spec = {"selector": {"app": name}, "ports": [{"port": 80, "targetPort": RUNTIME_PORT}]}
    address = f"{bench.cluster.create('Service', name, {'spec': spec})['spec']['clusterIP']}:80"
    pods = bench.cluster.ready_pods(f"app={name}", REPLICAS)
    for target in [*(f"{pod['status']['podIP']}:{RUNTIME_PORT}" for pod in pods), address]:

        def answers(target: str = target) -> bool:
            return status_of(target, "/") == 200

        wait_until(f"the proxy at {target}", answers)
    return Contestant(address, "/", [Processes(pods)])


def proxies(bench: Bench, runtime: str) -> dict[str, Contestant]:
    nginx, haproxy = (configuration.replace("RUNTIME", runtime) for configuration in (NGINX, HAPROXY))
    return {
        "nginx": proxy(bench, bench.images.nginx, nginx, ("-c", "/conf/file", "-e", "stderr")),
        "HAProxy": proxy(bench, bench.images.haproxy, haproxy, ("-db", "-f", "/conf/file")),
    }


def platform(bench: Bench, image: str) -> Contestant:
    environment = bench.environment(1, image)
    function = bench.function(environment, requestsPerPod=1000, concurrency=1, idletimeout=3600)
    bench.wait_routed(function)
    bench.wait_pool(environment, 1)
    with Connection(bench.router) as connection:
        connection.call(f"/{function}")
    sidecar = Processes(bench.cluster.ready_pods(f"functionName={function}", 1), SIDECAR)
    bench.wait_pool(environment, 1)
    return Contestant(bench.router, f"/{function}", [bench.platform_processes(), sidecar])


def race(contestants: dict[str, Contestant], rounds: int, seconds: int, runtime: str) -> Iterator[Figure]:
    cpu, rates, latencies = (defaultdict[str, list[float]](list) for _ in range(3))
    failures = 0
    for contestant in contestants.values():
        wrk(contestant.address, contestant.path, CONNECTIONS, 1)
    for _ in range(rounds):
        for name, contestant in contestants.items():
            before = contestant.cpu_seconds()
            load = wrk(contestant.address, contestant.path, CONNECTIONS, seconds)
            if contestant.processes:
                cpu[name].append((contestant.cpu_seconds() - before) / load.calls * 1e6)
            rates[name].append(load.rate)
            latencies[name].append(wrk(contestant.address, contestant.path, 1, 1).median_micros)
            failures += load.failures
    if "nginx" in contestants:
        yield Figure(f"Platform CPU for a warm call, {CONNECTIONS} connections", "µs", cpu.pop("platform"), dict(cpu))
    yield Figure(f"Warm calls, {runtime} runtime", "/s", rates.pop("platform"), dict(rates), f"{failures} failed")
    yield Figure(f"A lone warm call, {runtime} runtime", "µs", latencies.pop("platform"), dict(latencies))


def measure(bench: Bench) -> Iterator[Figure]:
    code = bench.name()
    bench.cluster.create("ConfigMap", code, {"data": {"main": CODE}})
    for runtime, image, rounds in [
        ("compiled", bench.images.compiled, bench.size(1, 3, 7)),
        ("Python", bench.images.python, bench.size(1, 1, 3)),
    ]:
        bare = BareRuntime(bench, image, code)
        bare.load_and_call()
        contestants = proxies(bench, bare.address) if runtime == "compiled" else {}
        contestants |= {"platform": platform(bench, image), "direct": Contestant(bare.address, "/", [])}
        yield from race(contestants, rounds, bench.size(1, 2, 5), runtime)
