import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest


def build(source, name="output", **variables):
    output = source.with_name(name)
    variables |= {"SRC_PKG": source, "DEPLOY_PKG": output, "PYTHONPATH": Path(__file__).parents[1]}
    command = [sys.executable, "-B", "-m", "fissile_builder"]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True), output


def built(source, *arguments, **variables):
    result, output = build(source, *arguments, **variables)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout, output


def source_folder(tmp_path, requirements):
    source = tmp_path / "my source"
    (source / "wheels").mkdir(parents=True)
    (source / "main.py").write_text("import greeting")
    (source / "requirements.txt").write_text(f"--no-index\n--find-links wheels\n{requirements}\n")
    with zipfile.ZipFile(source / "wheels/greeting-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greeting.py", "")
        wheel.writestr("ledger/__init__.py", "")
        wheel.writestr("space/theirs.py", "print 'never imported'")
        wheel.writestr("greeting-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n")
        wheel.writestr("greeting-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("greeting-1.0.dist-info/RECORD", "")
    return source


def test_requirements_are_installed_and_compiled_beside_the_source(tmp_path):
    source = source_folder(tmp_path, "greeting==1.0")
    (source / "._main.py").write_bytes(b"\x00\x05")
    result, output = build(source)
    assert result.returncode == 0, result.stderr
    assert {file.name.split(".")[0] for file in output.glob("__pycache__/*")} == {"main", "greeting"}
    assert sorted(os.listdir(tmp_path)) == ["my source", "output"]


def test_a_requirement_that_cannot_be_met_fails_the_build_by_name(tmp_path):
    result, _ = build(source_folder(tmp_path, "greeting==2.0"))
    assert result.returncode != 0
    assert "greeting==2.0" in result.stderr


def test_a_single_file_becomes_the_main_module(tmp_path):
    source = tmp_path / "source"
    source.write_text("def main(): pass")
    result, output = build(source)
    assert (result.returncode, (output / "main.py").read_text()) == (0, "def main(): pass")


def test_the_users_module_wins_over_a_requirements_and_folders_are_joined(tmp_path):
    source = source_folder(tmp_path, "greeting")
    (source / "ledger.py").write_text("def main(): pass")
    (source / "space").mkdir()
    (source / "space/ours.py").write_text("")
    result, output = build(source)
    assert "ledger.py of the source hides ledger of a requirement" in result.stdout, result.stderr
    assert not (output / "ledger").exists()
    assert sorted(file.name for file in output.glob("space/*.py")) == ["ours.py", "theirs.py"]


def test_a_syntax_error_fails_the_build_with_its_file_and_line(tmp_path):
    source = source_folder(tmp_path, "")
    (source / "shop").mkdir()
    (source / "shop/cart.py").write_text("import os\ndef (")
    result, _ = build(source)
    assert result.returncode != 0
    assert "shop/cart.py, line 2 is not valid Python" in result.stderr


def test_files_as_editors_save_them_are_valid(tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    (source / "windows.py").write_bytes(b"\xef\xbb\xbfname = 1\r\n")
    (source / "latin.py").write_bytes(b"# coding: latin-1\nname = 'caf\xe9'\n")
    result, _ = build(source)
    assert result.returncode == 0, result.stderr


def with_pyproject(tmp_path, text):
    source = source_folder(tmp_path, "")
    (source / "requirements.txt").unlink()
    (source / "pyproject.toml").write_text(text)
    return source


OFFLINE = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "wheels"}
PROJECT = '[project]\nname = "shop"\nversion = "1"\ndependencies = ["greeting >= 1"]\n'
# A build backend with no needs of its own, which compiles `src/fast.c`.
BACKEND_SETTINGS = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = """
import subprocess, sysconfig, zipfile
def build_wheel(folder, *_, **__):
    headers = sysconfig.get_path("include")
    subprocess.check_call(["cc", "-shared", "-fPIC", "-I", headers, "src/fast.c", "-o", "fast.so"])
    with zipfile.ZipFile(f"{folder}/shop-1-py3-none-any.whl", "w") as wheel:
        wheel.write("fast.so")
        metadata = "Metadata-Version: 2.1\\nName: shop\\nVersion: 1\\nRequires-Dist: greeting\\n"
        wheel.writestr("shop-1.dist-info/METADATA", metadata)
        wheel.writestr("shop-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("shop-1.dist-info/RECORD", "")
    return "shop-1-py3-none-any.whl"
"""
EXTENSION = """
#include <Python.h>
static PyModuleDef fast = {PyModuleDef_HEAD_INIT, "fast"};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&fast); }
"""


def add_extension(folder):
    (folder / "src").mkdir(parents=True)
    (folder / "src/fast.c").write_text(EXTENSION)
    (folder / "backend.py").write_text(BACKEND)


def assert_imports(output, modules):
    subprocess.run([sys.executable, "-B", "-c", f"import {modules}"], cwd=output, check=True)


def test_the_dependencies_of_pyproject_are_installed(tmp_path):
    source = with_pyproject(tmp_path, PROJECT)
    (source / "uv.lock").touch()
    log, output = built(source, **OFFLINE)
    assert_imports(output, "main")
    assert "pip does not read uv.lock" in log


@pytest.mark.parametrize("project", [PROJECT, ""])
def test_a_project_that_needs_building_is_installed_too(tmp_path, project):
    source = with_pyproject(tmp_path, project + BACKEND_SETTINGS)
    add_extension(source)
    assert_imports(built(source, **OFFLINE)[1], "fast, greeting")


def test_a_source_distribution_is_compiled(tmp_path):
    source = source_folder(tmp_path, "shop")
    add_extension(tmp_path / "shop-1")
    (tmp_path / "shop-1/pyproject.toml").write_text(BACKEND_SETTINGS)
    with tarfile.open(source / "wheels/shop-1.tar.gz", "w:gz") as distribution:
        distribution.add(tmp_path / "shop-1", "shop-1")
    assert_imports(built(source)[1], "fast")


@pytest.mark.parametrize(
    ("text", "cause"), [("[project", "not valid TOML"), ('[project]\ndependencies = "a"', "not a list of strings")]
)
def test_a_broken_pyproject_fails_the_build(tmp_path, text, cause):
    result, _ = build(with_pyproject(tmp_path, text))
    assert result.returncode != 0
    assert cause in result.stderr


def test_with_the_cache_an_edit_installs_nothing_and_gives_the_same_files(tmp_path):
    source, cache = source_folder(tmp_path, "greeting"), tmp_path / "cache"
    assert "Installing" in built(source, "first", FISSILE_BUILD_CACHE=cache)[0]
    (source / "main.py").write_text("import greeting, ledger")
    log, cached = built(source, "second", FISSILE_BUILD_CACHE=cache)
    assert "Installing" not in log
    subprocess.run(["diff", "-r", cached, built(source, "fresh")[1]], check=True)


def test_the_cache_follows_all_that_the_requirements_name_and_holds_only_the_last(tmp_path):
    source, cache = source_folder(tmp_path, "-r lists/more.txt"), tmp_path / "cache"
    (source / "lists").mkdir()
    (source / "lists/more.txt").write_text("-rinner.txt")
    (source / "lists/inner.txt").write_text("")
    built(source, "first", FISSILE_BUILD_CACHE=cache)
    (source / "lists/inner.txt").write_text("greeting")
    assert (built(source, "second", FISSILE_BUILD_CACHE=cache)[1] / "greeting.py").exists()

    with zipfile.ZipFile(source / "wheels/greeting-1.0-py3-none-any.whl", "a") as wheel:
        wheel.writestr("added.py", "")
    assert (built(source, "third", FISSILE_BUILD_CACHE=cache)[1] / "added.py").exists()
    [archive] = cache.iterdir()
    archive.write_text("damaged")
    assert (built(source, "fourth", FISSILE_BUILD_CACHE=cache)[1] / "added.py").exists()


def test_the_cache_follows_a_list_with_a_space_in_its_name(tmp_path):
    source, cache = source_folder(tmp_path, '-r "my list.txt"'), tmp_path / "cache"
    (source / "my list.txt").write_text("")
    built(source, "first", FISSILE_BUILD_CACHE=cache)
    (source / "my list.txt").write_text("greeting")
    assert (built(source, "second", FISSILE_BUILD_CACHE=cache)[1] / "greeting.py").exists()


def test_with_a_local_project_any_edit_installs_again(tmp_path):
    source, cache = source_folder(tmp_path, "./shop"), tmp_path / "cache"
    add_extension(source / "shop")
    (source / "shop/pyproject.toml").write_text(BACKEND_SETTINGS)
    built(source, "first", FISSILE_BUILD_CACHE=cache)
    (source / "shop/fast.so").unlink()
    assert "from the build cache" in built(source, "same", FISSILE_BUILD_CACHE=cache)[0]
    (source / "VERSION").write_text("2")
    assert "from the build cache" not in built(source, "edited", FISSILE_BUILD_CACHE=cache)[0]
