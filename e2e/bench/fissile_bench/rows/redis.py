"""Messages a second through one Redis trigger, from a list and from a stream, to a function that does nothing."""

from collections.abc import Iterator

from fissile_bench.bench import Bench
from fissile_bench.brokers import BODY, Queue, broker, feed, work_off
from fissile_bench.figure import Figure


def measure(bench: Bench) -> Iterator[Figure]:
    with broker(bench, "redis") as address:
        pipe, metadata = ["redis-cli", "-u", f"redis://{address}", "--pipe"], {"address": address}

        def push(key: str, count: int) -> None:
            feed(pipe, f"RPUSH {key} {BODY}", count)

        def add(key: str, count: int) -> None:
            feed(pipe, f"XADD {key} * body {BODY}", count)

        for title, kind, fill in ("Redis list", "redis", push), ("Redis stream", "redis-streams", add):
            for concurrent in 1, 16:
                yield work_off(bench, Queue(title, kind, metadata, fill, 20_000), concurrent)
