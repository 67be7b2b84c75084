"""Starts the runtime for `fissile dev`, and gives it what a pod would. The arguments are folders of libraries."""

import builtins
import functools
import importlib
import io
import os
import runpy
import shutil
import signal
import site
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = os.environ["FISSILE_DEV_ROOT"]


def add_libraries(folders: list[str]) -> None:
    """After the standard library, and before the interpreter's own libraries."""
    after_standard_library = next(i for i, path in enumerate(sys.path) if path.endswith("lib-dynload")) + 1
    sys.path[after_standard_library:after_standard_library] = folders
    for folder in folders:
        site.addsitedir(folder)


def redirected(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        path = os.fspath(arguments[0]) if arguments and isinstance(arguments[0], str | os.PathLike) else None
        if isinstance(path, str) and f"{path}/".startswith(("/secrets/", "/configs/")):
            arguments = (ROOT + path, *arguments[1:])
        return function(*arguments, **options)

    return call


def redirect_volumes() -> None:
    """Only root could make /secrets and /configs."""
    builtins.open = io.open = redirected(io.open)
    for name in ("access", "listdir", "lstat", "open", "scandir", "stat"):
        setattr(os, name, redirected(getattr(os, name)))


def end_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    shutil.rmtree(ROOT, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


def main() -> None:
    threading.Thread(target=end_with_parent, args=[os.dup(0)], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    add_libraries(sys.argv[1:])
    del sys.argv[1:]
    if any(Path(ROOT, volume).exists() for volume in ("secrets", "configs")):
        redirect_volumes()
    importlib.import_module("fissile_runtime.search_paths").LINKS = Path(ROOT)  # type: ignore[attr-defined]
    runpy.run_module("fissile_runtime", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
