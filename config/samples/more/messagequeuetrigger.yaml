# Sends each message of a JetStream subject to hello. It needs a NATS server that holds the stream.
apiVersion: fission.io/v1
kind: MessageQueueTrigger
metadata:
  name: orders
spec:
  messageQueueType: nats-jetstream
  topic: orders.new
  errorTopic: orders.failed
  maxRetries: 3
  metadata:
    natsServer: nats://nats.default.svc:4222
    stream: orders
    consumer: hello
  functionref:
    type: name
    name: hello
