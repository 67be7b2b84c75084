"""Each module here is a row of the benchmark, found by its presence.

A row has a docstring whose first line describes it, and `measure(bench: Bench) -> Iterator[Figure]`.
With `OPTIONAL = True` it runs only when named. It must work at every `bench.size`.
"""

# The idle install is measured before any other row has made it grow.
FIRST = ("memory", "cold", "crowd", "surge", "restart", "burst", "warm", "runtimes", "overload", "pods")
