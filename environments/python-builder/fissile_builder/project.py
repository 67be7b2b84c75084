"""What a source's requirements.txt or pyproject.toml asks pip for."""

import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

OTHER_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock")


@dataclass(frozen=True)
class Project:
    """Two lists of pip's arguments. An empty one means that there is nothing to install."""

    requirements: list[str]
    # For a project that cannot be imported as it lies, or whose needs only its build backend knows.
    itself: list[str]

    @classmethod
    def read(cls, source: Path) -> "Project":
        if (source / "requirements.txt").is_file():
            return cls(["--requirement", "requirements.txt"], [])
        if not (source / "pyproject.toml").is_file():
            return cls([], [])
        try:
            settings = tomllib.loads((source / "pyproject.toml").read_text("utf-8-sig"))
        except ValueError as error:
            sys.exit(f"pyproject.toml is not valid TOML: {error}")
        for lock in OTHER_LOCKS:
            if (source / lock).is_file():
                print(f"pip does not read {lock}. To keep its versions, export it to requirements.txt")

        project = settings.get("project", {})
        dependencies = project.get("dependencies", []) if isinstance(project, dict) else None
        if not isinstance(dependencies, list) or not all(isinstance(it, str) for it in dependencies):
            sys.exit("project.dependencies of pyproject.toml is not a list of strings")
        if "dependencies" in project.get("dynamic", []) or (not project and "build-system" in settings):
            return cls([], ["."])
        has_extensions = (source / "setup.py").is_file() or "ext-modules" in settings.get("tool", {}).get(
            "setuptools", {}
        )
        needs_building = bool(project) and (has_extensions or (source / "src").is_dir())
        return cls(["--", *dependencies] if dependencies else [], ["--no-deps", "."] if needs_building else [])
