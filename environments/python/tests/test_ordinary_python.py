"""What works under plain `python` works in a function."""

import http.client
import json

import pytest

CALL = {"X-Fission-Request-Id": "r1"}


def test_a_line_of_json_stays_json(runtime):
    runtime.load("""
        import json
        def main():
            for value in [{"a": 1}, {}, {"request_id": "own"}, [{"b": 2}], {"long": "x" * 40_000}]:
                print(json.dumps(value))
            print("{not JSON}")
            return ""
    """)
    runtime.call(headers=CALL)
    *lines, last = runtime.log_with("not JSON")
    assert [json.loads(line) for line in lines] == [
        {"a": 1, "request_id": "r1"},
        {"request_id": "r1"},
        {"request_id": "own"},
        [{"b": 2}],
        {"long": "x" * 40_000, "request_id": "r1"},
    ]
    assert last == "[r1] {not JSON}"


def test_a_header_with_an_underscore_arrives_unless_it_could_pass_for_another(runtime):
    runtime.load("import flask\ndef main(): return dict(flask.request.headers)")
    sent = {"trace_id": "7", "X-User": "proxy", "X_User": "forged", "X_Forwarded_Host": "forged"}
    seen = json.loads(runtime.call(headers=sent).text)
    assert (seen["Trace-Id"], seen["X-User"], "X-Forwarded-Host" in seen) == ("7", "proxy", False)


def test_links_keep_the_routes_prefix(runtime):
    runtime.load("import flask\ndef main(): return [flask.request.url, flask.request.path]")
    seen = runtime.call("/cart", headers={"Host": "shop.test", "X-Forwarded-Prefix": "/legacy"})
    assert json.loads(seen.text) == ["http://shop.test/legacy/cart", "/cart"]


def test_only_its_own_pod_may_load_the_runtime(runtime):
    for path in ("/specialize", "/v2/specialize"):
        stranger = http.client.HTTPConnection("127.0.0.1", runtime.port, source_address=("127.0.0.6", 0))
        stranger.request("POST", path, "{}")
        assert stranger.getresponse().status == 403


@pytest.mark.parametrize(("ending", "status"), [("sys.exit(3)", 3), ("1 / 0", 1), ("return 'child'", 0)])
def test_a_forked_child_ends_as_it_would_in_a_script(runtime, ending, status):
    runtime.load(f"""
        import os, sys
        def main():
            if (child := os.fork()) == 0:
                print("no line break", end="")
                {ending}
            return str(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """)
    assert runtime.call(headers=CALL).text == str(status)
    assert "[r1] no line break" in runtime.log_with("no line break")


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pool_of_processes_runs_a_single_files_own_function(runtime, method):
    runtime.load(f"""
        import multiprocessing
        def square(number):
            return number * number
        def main():
            with multiprocessing.get_context({method!r}).Pool(1) as pool:
                return pool.map_async(square, [2, 3]).get(timeout=30)
    """)
    assert json.loads(runtime.call().text) == [4, 9]


def test_requirements_keep_their_path_files_and_reach_a_child_python(runtime):
    code = """
        import os, subprocess, sys, hidden
        def main():
            child = subprocess.run([sys.executable, "-c", "import library"], cwd="/")
            return [child.returncode, os.environ["PATH"].split(":")[0].endswith("/deployarchive/bin")]
    """
    installed = {"library.py": "", "library-1.dist-info/METADATA": "", "library.pth": "inner", "inner/hidden.py": ""}
    runtime.load({"main.py": code} | installed)
    assert json.loads(runtime.call().text) == [0, True]
