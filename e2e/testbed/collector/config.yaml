# Takes spans over gRPC and HTTP from callers who have the token, and writes them to a file as lines of JSON.
receivers:
  otlp:
    protocols:
      grpc: &server
        endpoint: ${env:GRPC_ADDRESS}
        auth: {authenticator: bearertokenauth}
      http:
        <<: *server
        endpoint: ${env:HTTP_ADDRESS}
extensions:
  bearertokenauth:
    token: ${env:TOKEN}
exporters:
  file:
    path: ${env:SPANS_FILE}
    append: true
    flush_interval: 100ms
service:
  extensions: [bearertokenauth]
  pipelines:
    traces: {receivers: [otlp], exporters: [file]}
