import os
import subprocess
import zipfile
from pathlib import Path

import pytest

# With no import from the standard library, there is little to compile.
MAIN = 'package main\nimport "example.com/greeting"\nfunc main() { print(greeting.Text, "%s") }\n'
MODULE = "module shop\ngo 1.24\nrequire example.com/greeting v1.0.0\n"
SUMS = """example.com/greeting v1.0.0 h1:zhcqkgLX0IBHIO7uXCglfdid73QCfyDQf0UYS+ifPU8=
example.com/greeting v1.0.0/go.mod h1:2eVnh/I9h5BmMh1e4pHTM4pmXJDRPJvWPIq3va/U6a4=
"""


class Builder:
    def __init__(self, folder):
        self.folder, self.count = folder, 0
        self.cache = folder / "cache"
        versions = folder / "proxy/example.com/greeting/@v"
        versions.mkdir(parents=True)
        (versions / "list").write_text("v1.0.0\n")
        (versions / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
        (versions / "v1.0.0.mod").write_text("module example.com/greeting\n")
        with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as module:
            module.writestr("example.com/greeting@v1.0.0/greeting.go", 'package greeting\nconst Text = "hello "\n')

    def run(self, files, **variables):
        """`files` is the text of a lone file, or a folder's files by name."""
        self.count += 1
        work = self.folder / f"my build {self.count}"
        for name, text in ({"": files} if isinstance(files, str) else files).items():
            (work / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            (work / "source" / name).write_text(text)
        paths = {"SRC_PKG": work / "source", "DEPLOY_PKG": work / "output", "HOME": self.folder}
        go = {"PATH": os.environ["PATH"], "GOPROXY": (self.folder / "proxy").as_uri(), "GOSUMDB": "off"}
        command = [Path(__file__).parents[1] / "build"]
        return subprocess.run(command, env=paths | go | variables, capture_output=True, text=True), work / "output"

    def build(self, files, **variables):
        result, output = self.run(files, **variables)
        assert result.returncode == 0, result.stderr
        assert sorted(os.listdir(output.parent)) == ["output", "source"]
        return output


@pytest.fixture
def builder(tmp_path):
    return Builder(tmp_path)


def module(word, **more):
    return {"go.mod": MODULE, "go.sum": SUMS, "main.go": MAIN % word} | more


def printed(program):
    return subprocess.run([program], capture_output=True, text=True, check=True).stderr


def test_each_main_package_becomes_a_program(builder):
    output = builder.build(module("shop", **{"cmd/admin/main.go": MAIN % "admin"}))
    assert {file.name: printed(file) for file in output.iterdir()} == {"shop": "hello shop", "admin": "hello admin"}


def test_a_lone_file_becomes_main(builder):
    assert printed(builder.build(MAIN % "file") / "main") == "hello file"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"go.sum": ""}, "missing go.sum entry"),
        ({"main.go": "package main\nimport fmt\n"}, "main.go:2"),
        ({"main.go": "package library\n"}, "no main packages"),
    ],
)
def test_a_failed_build_names_its_cause(builder, changes, cause):
    result, _ = builder.run(module("", **changes))
    assert result.returncode != 0
    assert cause in result.stderr


def test_with_the_cache_an_edit_downloads_nothing_and_gives_the_same_program(builder):
    builder.build(module("first"), FISSILE_BUILD_CACHE=builder.cache)
    cached = builder.build(module("second"), FISSILE_BUILD_CACHE=builder.cache, GOPROXY="off")
    assert (cached / "shop").read_bytes() == (builder.build(module("second")) / "shop").read_bytes()

    [first] = builder.cache.iterdir()
    first.write_text("damaged")
    assert printed(builder.build(module("third"), FISSILE_BUILD_CACHE=builder.cache) / "shop") == "hello third"
    builder.build(module("other", **{"go.mod": f"{MODULE}\n"}), FISSILE_BUILD_CACHE=builder.cache)
    [second] = builder.cache.iterdir()
    assert second != first
