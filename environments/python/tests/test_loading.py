import shutil
from pathlib import Path

import flask
import pytest


def test_version_1_loads_main_from_the_fixed_path(runtime):
    assert runtime.call().status == 500
    (runtime.volume / "user").write_text("def main(): return 'one'")
    assert runtime.call("/specialize", "POST").status == 200
    assert runtime.call().text == "one"


def test_entry_points_name_a_module_and_a_function(runtime):
    package = {
        "main.py": "def main(): return 'default'\ndef other(): return 'bare'",
        "shop/orders.py": "from . import tax\ndef total(): return tax.RATE",
        "shop/tax.py": "RATE = 'nested'",
        "calendar.py": "def main(): return 'not the standard one'",
        "test.py": "def main(): return 'nor this'",
    }
    cases = {"": "default", "other": "bare", "shop.orders.total": "nested"}
    cases |= {"calendar.main": "not the standard one", "test.main": "nor this"}
    for entry_point, answer in cases.items():
        runtime.load(package, entry_point)
        assert runtime.call().text == answer
    runtime.load("def run(): return 'file'", "ignored.run", uid="file")
    assert runtime.call().text == "file"


@pytest.mark.parametrize(
    ("code", "entry_point", "words"),
    [
        ("def main(:", "", ["SyntaxError", "line 1"]),
        ({"main.py": "\nimport absent"}, "", ["No module named 'absent'", 'main.py", line 2']),
        ("import sys; sys.exit(3)", "", ["SystemExit: 3"]),
        ("def handler(): pass", "", ["no function 'main'", "it defines: handler"]),
        ({"app.py": ""}, "", ["No module named 'main'", "holds: app.py"]),
        ({"project/main.py": ""}, "", ["top folder 'project'"]),
        ({"main.py": "", "werkzeug.py": ""}, "", ["brings its own werkzeug"]),
    ],
)
def test_a_failed_load_answers_with_its_cause(runtime, code, entry_point, words):
    answer = runtime.try_load(code, entry_point)
    assert answer.status == 500
    assert [word for word in words if word not in answer.text] == [], answer.text
    assert "fissile_runtime" not in answer.text
    assert runtime.call("/healthz").status == 200


def test_a_malformed_load_request_is_refused(runtime):
    for body in ["", "[]", "{}", '{"filepath": 1}', '{"filepath": "/x", "FunctionMetadata": 1}']:
        assert runtime.call("/v2/specialize", "POST", body).status == 400


def test_a_package_s_library_wins_over_the_image_s_but_not_over_the_standard_library(runtime):
    main = "import requests, graphlib\ndef main(): return requests.OWNER + ' ' + graphlib.CycleError.__name__"
    runtime.load({"main.py": main, "requests/__init__.py": "OWNER = 'package'", "graphlib.py": ""})
    assert runtime.call().text == "package CycleError"


def test_a_package_s_own_flask_serves_its_requests(runtime):
    copy = runtime.volume / "deployarchive/flask"
    shutil.copytree(Path(flask.__file__).parent, copy)
    runtime.load({"main.py": "import flask\ndef main(): return flask.__file__ + flask.request.args['a']"})
    assert runtime.call("/?a=!").text == f"{copy}/__init__.py!"


def test_bundled_files_and_templates_open_by_relative_path(runtime):
    main = "import flask\nname = open('data/name').read()\ndef main(): return flask.render_template('a', name=name)"
    runtime.load({"main.py": main, "data/name": "world", "templates/a": "Hello, {{ name }}"})
    assert runtime.call().text == "Hello, world"


def test_functions_that_share_a_pod_are_told_apart_by_uid(runtime):
    for uid in "ab":
        runtime.load({"main.py": "import word\ndef main(): return word.IT", "word.py": f"IT = '{uid}'"}, uid=uid)
    assert [runtime.call(headers={"X-Fission-Function-Uid": uid}).text for uid in "aba"] == ["a", "b", "a"]


def test_a_function_never_gets_the_module_of_another_in_its_pod(runtime):
    for uid in "ab":
        runtime.load({"shop/orders.py": f"def main(): return '{uid}'"}, "shop.orders.main", uid)
    assert [runtime.call(headers={"X-Fission-Function-Uid": uid}).text for uid in "ab"] == ["a", "b"]
    assert "No module named 'shop.orders'" in runtime.try_load({"other.py": ""}, "shop.orders.main", "c").text


def test_a_terminated_child_runs_none_of_its_parent_s_exit_hooks(runtime):
    runtime.load("""
        import multiprocessing, os, tempfile, time
        folder = tempfile.TemporaryDirectory()
        def main():
            started = multiprocessing.Event()
            child = multiprocessing.Process(target=lambda: (started.set(), time.sleep(600)))
            child.start(), started.wait(), child.terminate(), child.join()
            return f"{child.exitcode} {os.path.isdir(folder.name)}"
    """)
    assert runtime.call().text == "-15 True"


def test_sigterm_ends_a_runtime_whose_load_hangs(runtime):
    (runtime.volume / "user").write_text("import time; print('loading'); time.sleep(600)")
    connection = runtime.connect()
    connection.request("POST", "/specialize")
    runtime.log_with("loading")
    runtime.process.terminate()
    assert runtime.process.wait(60) == 0
