"""Keeps one call from ending the process, and with it every other call."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def no_exit() -> Iterator[None]:
    """Turns what no server catches, such as `sys.exit` or a cancelled task, into an ordinary error."""
    try:
        yield
    except (Exception, GeneratorExit):
        raise
    except BaseException as error:
        raise RuntimeError(f"the function raised {error!r}") from error
