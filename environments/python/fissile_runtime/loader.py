"""Imports a function or an application from a file or a folder."""

import importlib
import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from fissile_runtime import search_paths
from fissile_runtime.errors import LoadError
from fissile_runtime.shapes import Shape, shape_of

# These import one another, so one of them from a package means importing them all again.
FLASK_LIBRARIES = frozenset({"blinker", "click", "flask", "itsdangerous", "jinja2", "markupsafe", "werkzeug"})
WEB_MODULE = "fissile_runtime.web"
DEFAULT_NAMES = ("main", "app", "application")
STANDARD_LIBRARY = sys.stdlib_module_names | {"test"}


@dataclass(frozen=True)
class Loaded:
    shape: Shape
    # For a function, the WSGI application around it.
    application: Callable[..., Any]


def load(code: Path, entry_point: str) -> Loaded:
    """`entry_point` is `module.name` or `module:name`, a name in `main`, or empty."""
    module_name, _, name = entry_point.replace(":", ".").rpartition(".")
    module_name = module_name or "main"
    if not code.exists():
        raise LoadError(f"there is no code at {code}")

    is_package = code.is_dir()
    folder = code if is_package else code.parent
    os.chdir(folder)
    if is_package:
        _prefer_package(code)
        search_paths.add_requirements(code)
    else:
        search_paths.add_single_file(code)
    app = importlib.import_module(WEB_MODULE).FunctionApp.for_folder(str(folder))
    with app.app_context():
        module = _import_from_package(code, module_name) if is_package else _import_file(code, "main")
    where = module_name if is_package else "the file"
    name = name or next((it for it in DEFAULT_NAMES if hasattr(module, it)), DEFAULT_NAMES[0])
    target = _find_callable(module, name, where)
    match shape_of(target):
        case None:
            raise LoadError(
                f"{name}{inspect.signature(target)} of {where} cannot be called. The entry point is a function with "
                "no arguments, a WSGI application (environ, start_response), "
                "or an ASGI application (scope, receive, send)"
            )
        case Shape.FUNCTION:
            app.function = target
            return Loaded(Shape.FUNCTION, app)
        case shape:
            return Loaded(shape, target)


def _prefer_package(folder: Path) -> None:
    """Puts a package after the standard library but before the image's libraries, even those already imported."""
    after_standard_library = next(i for i, path in enumerate(sys.path) if path.endswith("lib-dynload")) + 1
    sys.path.insert(after_standard_library, str(folder))

    imported = {name.partition(".")[0] for name in sys.modules} - sys.stdlib_module_names - {"__main__", __package__}
    brought = imported & {name.partition(".")[0] for name in os.listdir(folder)}
    replaced = {name for name in brought if _source_of(folder, name) or _is_of_another_package(name, folder)}
    clashes = replaced & FLASK_LIBRARIES
    if clashes:
        replaced |= FLASK_LIBRARIES
        sys.modules.pop(WEB_MODULE, None)
    for name in [name for name in sys.modules if name.partition(".")[0] in replaced]:
        del sys.modules[name]
    try:
        importlib.import_module(WEB_MODULE)
    except Exception as error:
        raise LoadError(
            f"the package brings its own {', '.join(sorted(clashes))}, with which Flask cannot be imported "
            f"({type(error).__name__}: {error}). Pin Flask and its libraries to versions that fit, or pin none"
        ) from error


def _is_of_another_package(module_name: str, folder: Path) -> bool:
    """In an `infinite` pod, the code of other functions lies beside `folder`."""
    module = sys.modules.get(module_name)
    places = [Path(place) for place in (getattr(module, "__file__", None), *getattr(module, "__path__", ())) if place]
    return any(place.is_relative_to(folder.parent) and not place.is_relative_to(folder) for place in places)


def _source_of(folder: Path, module_name: str) -> Path | None:
    path = folder.joinpath(*module_name.split("."))
    return next((file for file in (path / "__init__.py", Path(f"{path}.py")) if file.is_file()), None)


def _import_from_package(folder: Path, module_name: str) -> ModuleType:
    source = _source_of(folder, module_name)
    if source and module_name.partition(".")[0] in STANDARD_LIBRARY:
        # An entry point such as `calendar.main` means the package's file, not Python's module.
        return _import_file(source, f"function_{module_name.replace('.', '_')}")
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise
        raise LoadError(_explain_missing_module(folder, module_name)) from error
    if _is_of_another_package(module_name, folder):
        raise LoadError(_explain_missing_module(folder, module_name))
    return module


def _explain_missing_module(folder: Path, module_name: str) -> str:
    entries = sorted(os.listdir(folder))
    problem = f"No module named {module_name!r} in the package"
    if len(entries) == 1 and _source_of(folder / entries[0], module_name):
        return (
            f"{problem}: everything sits in the top folder {entries[0]!r}. "
            f"Zip that folder's contents, or start the entry point with '{entries[0]}.'"
        )
    return f"{problem}, which holds: {', '.join(entries[:20]) or 'nothing'}. The entry point is 'module.function'"


def _import_file(path: Path, module_name: str) -> ModuleType:
    # The loader is named because the file may have no extension.
    loader = SourceFileLoader(module_name, str(path))
    spec = spec_from_file_location(module_name, path, loader=loader)
    assert spec is not None
    module = sys.modules[module_name] = module_from_spec(spec)
    loader.exec_module(module)
    return module


def _find_callable(module: ModuleType, name: str, where: str) -> Callable[..., Any]:
    function = getattr(module, name, None)
    if callable(function):
        return function  # type: ignore[no-any-return]
    if hasattr(module, name):
        raise LoadError(f"{name} of {where} cannot be called: it is of the type {type(function).__name__}")
    defined = [
        key
        for key, value in vars(module).items()
        if callable(value) and getattr(value, "__module__", 0) == module.__name__
    ]
    raise LoadError(f"{where} has no function {name!r}; it defines: {', '.join(defined) or 'none'}")
