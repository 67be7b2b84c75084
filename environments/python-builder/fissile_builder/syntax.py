"""Fails the build for a syntax error in the user's own files."""

import sys
import traceback
from collections.abc import Iterator
from pathlib import Path

OTHERS_FOLDERS = {"__MACOSX", "node_modules", "site-packages"}


def own_files(folder: Path) -> Iterator[Path]:
    """The user's Python files, without what tools and archivers left among them."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in OTHERS_FOLDERS or path.is_symlink():
            continue
        if path.is_dir():
            yield from own_files(path)
        elif path.suffix == ".py":
            yield path


def installed_beside_source(folder: Path) -> set[str]:
    """The files of libraries that the user installed with `pip install --target` before making the archive."""
    records = (record.read_text(errors="replace") for record in folder.glob("*.dist-info/RECORD"))
    return {line.split(",")[0] for record in records for line in record.splitlines()}


def check_syntax(folder: Path) -> None:
    libraries, is_sound = installed_beside_source(folder), True
    for path in own_files(folder):
        name = str(path.relative_to(folder))
        try:
            if name not in libraries:
                compile(path.read_bytes(), name, "exec", dont_inherit=True)
        except (SyntaxError, ValueError) as error:
            where = f"{name}, line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else name
            print(f"{where} is not valid Python:\n{''.join(traceback.format_exception_only(error))}", file=sys.stderr)
            is_sound = False
    if not is_sound:
        sys.exit(1)
