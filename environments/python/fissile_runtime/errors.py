"""Puts a failed load in the user's terms."""

import traceback
from pathlib import Path


class LoadError(Exception):
    """A fault whose message is the whole story, with no traceback."""


def describe(error: BaseException) -> str:
    """The traceback, with only the frames of the user's code."""
    if isinstance(error, LoadError):
        return f"{error}\n"
    report = traceback.TracebackException.from_exception(error)
    frames = report.stack
    last_of_ours = max(i for i, frame in enumerate(frames) if Path(frame.filename).parent == Path(__file__).parent)
    frames[:] = [frame for frame in frames[last_of_ours + 1 :] if "importlib" not in frame.filename]
    return "".join(report.format())
