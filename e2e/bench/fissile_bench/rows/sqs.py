"""Messages a second through one SQS trigger, to a function that does nothing. The emulator, moto, sets the pace."""

import json
import urllib.request
from collections.abc import Iterator

from fissile_bench.bench import Bench
from fissile_bench.brokers import BODY, Queue, broker, work_off
from fissile_bench.figure import Figure

BATCH = 10


def measure(bench: Bench) -> Iterator[Figure]:
    with broker(bench, "sqs") as address:
        account = f"http://{address}/123456789012/"

        def call(action: str, **request: object) -> None:
            headers = {"Content-Type": "application/x-amz-json-1.0", "X-Amz-Target": f"AmazonSQS.{action}"}
            urllib.request.urlopen(
                urllib.request.Request(f"http://{address}", json.dumps(request).encode(), headers)
            ).close()

        def fill(queue: str, count: int) -> None:
            call("CreateQueue", QueueName=queue)
            entries = [{"Id": str(number), "MessageBody": BODY} for number in range(BATCH)]
            for _ in range(count // BATCH):
                call("SendMessageBatch", QueueUrl=account + queue, Entries=entries)

        metadata = {"queueURL": account, "awsRegion": "us-east-1", "awsAccessKeyID": "any", "awsSecretAccessKey": "any"}
        yield work_off(bench, Queue("SQS emulator", "aws-sqs-queue", metadata, fill, 200), 16)
