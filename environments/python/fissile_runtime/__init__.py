"""The Python runtime: a server that loads a function on request, and then serves it."""
