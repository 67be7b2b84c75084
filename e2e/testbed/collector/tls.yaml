# Given after config.yaml, it turns on mutual TLS with the certificates in the current folder.
receivers:
  otlp:
    protocols:
      grpc: &server
        tls: {cert_file: node.crt, key_file: node.key, client_ca_file: ca.crt}
      http: *server
