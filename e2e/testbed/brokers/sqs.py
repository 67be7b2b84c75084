"""moto's SQS on two ports. The one with TLS checks each request's signature, with the code of AWS's own SDK.

moto keeps its queues in memory, so an outage is played instead: every request gets 503 while the file `away` exists.
"""

import logging
import re
import sys
import threading
from pathlib import Path

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from flask import request
from moto.server import create_backend_app
from werkzeug.serving import make_server

address, port, tls_port, key_id, secret_key = sys.argv[1:]
app = create_backend_app("sqs")


def is_signed() -> bool:
    pattern = rf"Credential={key_id}/\S+, SignedHeaders=(\S+), Signature=(\w+)"
    if not (given := re.search(pattern, request.headers.get("Authorization", ""))):
        return False
    headers = {name: request.headers[name] for name in given[1].split(";")}
    copy = AWSRequest(request.method, request.url, headers, request.get_data())
    copy.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials(key_id, secret_key), "sqs", "us-east-1")
    return bool(given[2] == signer.signature(signer.string_to_sign(copy, signer.canonical_request(copy)), copy))


@app.before_request
def refuse() -> tuple[dict[str, str], int] | None:
    if Path("away").exists():
        return {"__type": "com.amazonaws.sqs#ServiceUnavailable"}, 503
    if request.is_secure and not is_signed():
        return {"__type": "com.amazon.coral.service#InvalidSignatureException", "message": "It does not match."}, 403
    return None


logging.getLogger("werkzeug").setLevel(logging.WARNING)
secured = make_server(address, int(tls_port), app, threaded=True, ssl_context=("node.crt", "node.key"))
threading.Thread(target=secured.serve_forever, daemon=True).start()
make_server(address, int(port), app, threaded=True).serve_forever()
