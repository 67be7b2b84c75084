"""The folder that the platform carries from one build to the next. It holds one archive: what this build installed."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

WORD = re.compile(r"[^\s=@;\[\]\"'#]+")
# A path with spaces is a line of its own, or in quotes.
LINE = re.compile(r"^[^\[;\n]+", re.MULTILINE)
QUOTED = re.compile(r"[\"']([^\"'\n]+)[\"']")
PROJECT_FILES = ("pyproject.toml", "setup.py")
# What can stand before a path with no space between.
PATH_PREFIX = re.compile(r"^(-[rcef]|file:)")
LARGEST_LIST = 16 * 1024 * 1024


class Cache:
    """With no folder, it holds nothing and keeps nothing."""

    def __init__(self, folder: str | None, source: Path, pip_arguments: list[str]) -> None:
        # Named now, since pip leaves files of its own in a local project that it builds.
        self._archive = Path(folder, f"python-{_key(source, pip_arguments)}.tar").absolute() if folder else None

    def restore(self, destination: Path) -> bool:
        if not self._archive or not self._archive.is_file():
            return False
        destination.mkdir()
        if subprocess.call(["tar", "-xf", self._archive, "--no-same-owner"], cwd=destination):
            print("The build cache is damaged, so the requirements are installed again")
            shutil.rmtree(destination)
            return False
        print("The requirements are unchanged, and come from the build cache")
        return True

    def save(self, installed: Path) -> None:
        """A cache that cannot be written fails no build."""
        if not self._archive:
            return
        partial = self._archive.with_name("partial")
        try:
            self.clear()
            partial.parent.mkdir(parents=True, exist_ok=True)
            subprocess.check_call(["tar", "-cf", partial, "."], cwd=installed)
            partial.rename(self._archive)
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"The requirements are not cached: {error}")

    def clear(self) -> None:
        for entry in self._archive.parent.glob("*") if self._archive else ():
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()


def _key(source: Path, pip_arguments: list[str]) -> str:
    settings = sorted(f"{name}={value}" for name, value in os.environ.items() if name.startswith("PIP_"))
    key = hashlib.sha256(repr((sys.version, platform.machine(), version("pip"), settings, pip_arguments)).encode())
    for part in _named_files(" ".join([*settings, *pip_arguments]), source, source, set()):
        key.update(hashlib.sha256(part).digest())
    return key.hexdigest()


def _named_files(text: str, base: Path, source: Path, seen: set[Path]) -> Iterator[bytes]:
    """The names and contents of the source's files that `text` mentions: other lists, wheels and local projects.

    Any word that is also a path counts, which at worst costs an install that was not needed.
    """
    words = [PATH_PREFIX.sub("", word).strip() for pattern in (WORD, LINE, QUOTED) for word in pattern.findall(text)]
    # An included list is found from the list that names it, and a local project from the source's root.
    for path in (Path(os.path.normpath(folder / word)) for word in words if word for folder in (base, source)):
        if path in seen or not path.is_relative_to(source) or not os.path.exists(path):
            continue
        seen.add(path)
        # A project's build may read any of the source's files, such as a sibling that it depends on.
        root = source if any(os.path.exists(path / name) for name in PROJECT_FILES) else path
        for file in filter(Path.is_file, [root, *sorted(root.rglob("*"))]):
            with file.open("rb") as content:
                yield os.fsencode(file.relative_to(source)) + hashlib.file_digest(content, "sha256").digest()
        if path.is_file() and path.suffix not in (".whl", ".gz", ".zip"):
            listed = _read_list(path)
            yield listed.encode(errors="replace")
            yield from _named_files(listed, path.parent, source, seen)


def _read_list(path: Path) -> str:
    """As pip sees it: with no comments, and with variables replaced."""
    with path.open("rb") as file:
        content = file.read(LARGEST_LIST)
    # PowerShell's `pip freeze >requirements.txt` writes UTF-16.
    text = content.decode("utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", errors="replace")
    return os.path.expandvars(re.sub(r"(^|\s)#.*", "", text))
