import os
import subprocess
import sys
import zipfile
from pathlib import Path


def build(source):
    output = source.with_name("output")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    variables = os.environ | {"SRC_PKG": str(source), "DEPLOY_PKG": str(output), "PATH": path}
    return subprocess.run([Path(__file__).parents[1] / "build"], env=variables, capture_output=True, text=True), output


def source_folder(tmp_path, requirements):
    source = tmp_path / "my source"
    (source / "wheels").mkdir(parents=True)
    (source / "main.py").write_text("import greeting")
    (source / "requirements.txt").write_text(f"--no-index\n--find-links wheels\n{requirements}\n")
    with zipfile.ZipFile(source / "wheels/greeting-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greeting.py", "")
        wheel.writestr("greeting-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n")
        wheel.writestr("greeting-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("greeting-1.0.dist-info/RECORD", "")
    return source


def test_requirements_are_installed_and_compiled_beside_the_source(tmp_path):
    source = source_folder(tmp_path, "greeting==1.0")
    (source / "never_imported.py").write_text("print 'old'")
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
