"""Shows WSGI code the host, scheme and prefix that the caller used."""

from collections.abc import Iterable
from urllib.parse import unquote
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment


def as_the_caller_sent(application: WSGIApplication) -> WSGIApplication:
    def call(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if host := environ.get("HTTP_X_FORWARDED_HOST"):
            environ["HTTP_HOST"] = host.split(",")[0].strip()
        if (scheme := environ.get("HTTP_X_FORWARDED_PROTO", "").split(",")[0].strip()) in ("http", "https"):
            environ["wsgi.url_scheme"] = scheme
        if prefix := environ.get("HTTP_X_FORWARDED_PREFIX"):
            environ["SCRIPT_NAME"] = unquote(prefix, encoding="latin-1")
        return application(environ, start_response)

    return call
