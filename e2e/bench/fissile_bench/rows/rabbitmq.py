"""Messages a second through one RabbitMQ trigger, from a classic queue, to a function that does nothing."""

from collections.abc import Iterator

from fissile_bench.bench import Bench
from fissile_bench.brokers import BODY, Queue, broker, feed, work_off
from fissile_bench.figure import Figure


def measure(bench: Bench) -> Iterator[Figure]:
    with broker(bench, "rabbitmq") as address:
        uri = f"amqp://shop:open-sesame@{address}"

        def fill(queue: str, count: int) -> None:
            feed(["amqp-declare-queue", "--url", uri, "--durable", "--queue", queue])
            feed(["amqp-publish", "--url", uri, "--persistent", "--line-buffered", "--routing-key", queue], BODY, count)

        for concurrent, most_per_second in (1, 4000), (16, 12_000):
            yield work_off(bench, Queue("RabbitMQ", "rabbitmq", {"host": uri}, fill, most_per_second), concurrent)
