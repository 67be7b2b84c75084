"""Moves what pip installed in beside the user's files."""

import os
from pathlib import Path


def add_requirements(installed: Path, source: Path, output: Path) -> None:
    for entry in sorted(installed.iterdir()):
        if own := own_module(source, entry.name):
            print(f"{own.name} of the source hides {entry.name} of a requirement, as it would in a script")
        else:
            move_in(entry, output / entry.name)


def own_module(source: Path, installed_name: str) -> Path | None:
    """The user's module that `import` would take in place of an installed file or folder."""
    module, _, suffix = installed_name.partition(".")
    if suffix in ("", "py") or suffix.endswith("so"):
        if (source / f"{module}.py").is_file():
            return source / f"{module}.py"
        if (source / module / "__init__.py").is_file():
            return source / module
    return None


def move_in(installed: Path, destination: Path) -> None:
    """Folders of one name, such as `bin` or a namespace package, are joined. The user's files stay."""
    if installed.is_dir() and destination.is_dir():
        for child in sorted(installed.iterdir()):
            move_in(child, destination / child.name)
    elif not os.path.lexists(destination):
        installed.rename(destination)
