"""Copies SRC_PKG to DEPLOY_PKG, and installs its requirements beside the source. A lone file becomes main.py."""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from py_compile import PycInvalidationMode

from fissile_builder.cache import Cache
from fissile_builder.merge import add_requirements, move_in
from fissile_builder.project import Project
from fissile_builder.syntax import check_syntax

PIP_OPTIONS = [
    "--no-compile",
    "--no-cache-dir",
    "--no-input",
    "--disable-pip-version-check",
    "--root-user-action=ignore",
    "--progress-bar=off",
]


def compile_bytecode(folder: Path) -> None:
    """This shortens every cold start. File times do not survive the archive, and its content never changes."""
    # A library's file that does not compile may never be imported.
    mode = PycInvalidationMode.UNCHECKED_HASH
    compileall.compile_dir(folder, force=True, quiet=2, invalidation_mode=mode, stripdir=str(folder))


def pip_install(arguments: list[str], source: Path, target: Path) -> None:
    target.mkdir()
    pip = [sys.executable, "-P", "-m", "pip", "install", f"--target={target}", *PIP_OPTIONS, *arguments]
    if status := subprocess.call(pip, cwd=source, env=os.environ | {"TMPDIR": str(target.parent)}):
        sys.exit(status)
    compile_bytecode(target)


def install(source: Path, output: Path, scratch: Path) -> None:
    project = Project.read(source)
    cache = Cache(os.environ.get("FISSILE_BUILD_CACHE"), source, project.requirements)
    if project.requirements:
        installed = scratch / "requirements"
        if not cache.restore(installed):
            pip_install(project.requirements, source, installed)
            cache.save(installed)
        add_requirements(installed, source, output)
    else:
        cache.clear()
    if project.itself:
        pip_install(project.itself, source, scratch / "project")
        move_in(scratch / "project", output)


def main() -> None:
    try:
        source, output = Path(os.environ["SRC_PKG"]).absolute(), Path(os.environ["DEPLOY_PKG"]).absolute()
    except KeyError as error:
        sys.exit(f"the variable {error} is not set")
    warnings.simplefilter("ignore")
    if source.is_dir():
        shutil.copytree(source, output, symlinks=True, copy_function=shutil.copy)
    else:
        output.mkdir()
        shutil.copy(source, output / "main.py")
    check_syntax(output)
    compile_bytecode(output)
    # Beside the output is the one place known to be writable under any user and a read-only root.
    with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
        install(source, output, Path(scratch))


main()
