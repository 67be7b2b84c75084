"""Measures any platform that serves `fission.io/v1`, as its users see it. docs/performance.md has the method."""
