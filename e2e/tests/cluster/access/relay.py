"""Makes the private call that `?to=` names, and gives its answer. `?base=` replaces the pod's own URL."""

import os
import urllib.error
import urllib.request

from flask import request

OWN_URL = os.environ.get("FISSILE_CALL_URL", "")


def call(url: str, headers: dict[str, str]) -> tuple[bytes, int]:
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers)) as answer:
            return answer.read(), answer.status
    except urllib.error.HTTPError as refusal:
        return refusal.read(), refusal.code


AT_IMPORT = call(f"{OWN_URL}/echo", {}) if OWN_URL else (b"", 0)


def main() -> tuple[bytes, int]:
    match request.args["to"]:
        case "own-url":
            return OWN_URL.encode(), 200
        case "at-import":
            return AT_IMPORT
        case target:
            headers = {name.removeprefix("Pass-"): value for name, value in request.headers if name.startswith("Pass-")}
            return call(f"{request.args.get('base', OWN_URL)}/{target}", headers)
