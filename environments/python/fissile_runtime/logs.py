"""Starts every line that a call writes, by `print`, `logging` or a traceback, with `[<request id>] `."""

import logging
import sys
import threading
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TextIO

# A line that grows past this is written in pieces rather than held.
LONGEST_LINE = 16 * 1024

# Lines of calls that overlap must not mix. Re-entrant, since a signal handler may print.
_writing = threading.RLock()


@dataclass
class _Call:
    prefix: str
    unfinished_lines: dict[TextIO, str] = field(default_factory=dict)
    ended: bool = False


_current_call: ContextVar[_Call | None] = ContextVar("current_call", default=None)


def _emit(stream: TextIO, text: str) -> None:
    with _writing:
        stream.write(text)
        stream.flush()


class _TaggedStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        call = _current_call.get()
        if call is None:
            _emit(self._stream, text)
            return len(text)
        *lines, rest = (call.unfinished_lines.pop(self._stream, "") + text).split("\n")
        if len(rest) > LONGEST_LINE or (rest and call.ended):
            lines.append(rest)
        elif rest:
            call.unfinished_lines[self._stream] = rest
        if lines:
            _emit(self._stream, "".join(f"{call.prefix}{line}\n" for line in lines))
        return len(text)

    def writelines(self, lines: list[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def install() -> None:
    sys.stdout = _TaggedStream(sys.stdout)
    sys.stderr = _TaggedStream(sys.stderr)
    # As the last resort, not on the root logger: a function that sets up its own logging gets each record once.
    logging.lastResort = logging.StreamHandler(sys.stdout)
    logging.lastResort.setFormatter(logging.Formatter("%(levelname)s %(name)s: %(message)s"))
    logging.getLogger().setLevel(logging.INFO)


def begin_call(request_id: str | None) -> None:
    _current_call.set(_Call(f"[{request_id}] ") if request_id else None)


def end_call() -> None:
    """Writes what the call left without a line break."""
    call = _current_call.get()
    if call is None:
        return
    call.ended = True
    while call.unfinished_lines:
        stream, line = call.unfinished_lines.popitem()
        _emit(stream, f"{call.prefix}{line}\n")
