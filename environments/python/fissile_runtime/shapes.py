"""Tells a function from a WSGI or an ASGI application, by how it wants to be called."""

import inspect
from collections.abc import Callable
from enum import Enum
from typing import Any


class Shape(Enum):
    """The value is the number of arguments in a call."""

    FUNCTION = 0
    WSGI = 2
    ASGI = 3


def shape_of(target: Callable[..., Any]) -> Shape | None:
    """None if there is no way to call it."""
    try:
        # A decorator may supply the arguments of what it wraps, or pass on its own.
        outer, inner = inspect.signature(target, follow_wrapped=False), inspect.signature(target)
    except ValueError:
        # Some compiled functions do not say.
        return Shape.FUNCTION
    names = [name.lstrip("_") for name in inner.parameters]
    if names[1:3] == ["receive", "send"] and _takes(outer, Shape.ASGI):
        return Shape.ASGI
    if (names[:1] == ["environ"] or names[1:2] == ["start_response"]) and _takes(outer, Shape.WSGI):
        return Shape.WSGI
    if _takes(outer, Shape.FUNCTION):
        return Shape.FUNCTION
    if inspect.isclass(target):
        return None
    if inspect.iscoroutinefunction(target) or inspect.iscoroutinefunction(type(target).__call__):
        return Shape.ASGI if _takes(outer, Shape.ASGI) else None
    # A plain function of two other arguments is far more likely another platform's `(event, context)`.
    return Shape.WSGI if _takes(outer, Shape.WSGI) and not inspect.isfunction(target) else None


def _takes(signature: inspect.Signature, shape: Shape) -> bool:
    try:
        signature.bind(*[None] * shape.value)
    except TypeError:
        return False
    return True
