"""Messages a second through one Kafka trigger, from three partitions, to a function that does nothing."""

from collections.abc import Iterator

from fissile_bench.bench import Bench
from fissile_bench.brokers import BODY, Queue, broker, feed, work_off
from fissile_bench.figure import Figure

PARTITIONS = 3


def measure(bench: Bench) -> Iterator[Figure]:
    with broker(bench, "kafka") as address:

        def fill(topic: str, count: int) -> None:
            for partition in range(PARTITIONS):
                feed(["kcat", "-P", "-b", address, "-t", topic, "-p", str(partition)], BODY, count // PARTITIONS)

        queue = Queue("Kafka", "kafka", {"bootstrapServers": address, "offsetResetPolicy": "earliest"}, fill, 15_000)
        yield work_off(bench, queue, PARTITIONS, "three partitions")
