//! `fissile dev` and `fn run-local`, with this machine's `python3` and `node`. The first run installs their libraries.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail it by panicking")]

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(180);

struct Project {
    folder: TempDir,
    /// Where the program keeps its copies of the code.
    scratch: TempDir,
}

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = || tempfile::Builder::new().prefix("my café ").tempdir().unwrap();
        let project = Self { folder: folder(), scratch: folder() };
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fissile"));
        command.args(line.split(' ')).current_dir(&self.folder).env("TMPDIR", self.scratch.path());
        command.env("KUBECONFIG", "absent").env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        // Meant for a function, and not to turn the router's login on.
        command.env("JWT_SIGNING_KEY", "the function's");
        command
    }

    /// Whether it succeeded, its output and its errors.
    fn run(&self, line: &str) -> (bool, String, String) {
        let ended = self.command(line).output().unwrap();
        let [output, errors] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        (ended.status.success(), output, errors)
    }

    fn write_specs(&self, lines: &[&str]) {
        for line in ["spec init"].iter().chain(lines) {
            assert!(self.run(line).0, "{line}");
        }
    }

    fn dev(&self, flags: &str) -> Dev<'_> {
        let log = File::options().append(true).create(true).open(self.folder.path().join("log")).unwrap();
        let mut command = self.command(format!("dev --listen 0 {flags}").trim());
        let child = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let mut dev = Dev { project: self, child, address: String::new() };
        let log = dev.prints("http://127.0.0.1:");
        dev.address = log.split("http://").nth(1).unwrap().split('/').next().unwrap().to_owned();
        dev
    }
}

struct Dev<'a> {
    project: &'a Project,
    child: Child,
    address: String,
}

impl Dev<'_> {
    fn log(&self) -> String {
        fs::read_to_string(self.project.folder.path().join("log")).unwrap()
    }

    #[track_caller]
    fn until(&self, what: &str, holds: impl Fn() -> bool) {
        let started = Instant::now();
        while !holds() {
            assert!(started.elapsed() < PATIENCE, "waited in vain for {what}:\n{}", self.log());
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    #[track_caller]
    fn prints(&self, words: &str) -> String {
        self.until(words, || self.log().contains(words));
        self.log()
    }

    fn send(&self, path: &str) -> TcpStream {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(format!("GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n").as_bytes()).unwrap();
        socket
    }

    fn get(&self, path: &str) -> String {
        answer(self.send(path))
    }

    #[track_caller]
    fn answers(&self, path: &str, expected: &str) {
        self.until(expected, || self.get(path) == expected);
    }

    fn signal(&mut self, signal: Signal) -> bool {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self.child.wait().unwrap().success()
    }
}

impl Drop for Dev<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The status and the body.
fn answer(mut socket: TcpStream) -> String {
    let mut text = String::new();
    socket.read_to_string(&mut text).unwrap();
    format!("{} {}", &text[9..12], text.split_once("\r\n\r\n").unwrap().1.trim_end())
}

fn is_listening(host: &str, port: &str) -> bool {
    TcpStream::connect(format!("{host}:{port}")).is_ok()
}

/// `code` gives a file that answers with a word, tells its port at `?port`, and ends its process at `?exit`.
fn edits_reload_and_faults_cost_no_more_than_in_a_pod(file: &str, code: fn(&str) -> String, hanging: &str) {
    let project = Project::with(&[(file, "broken (")]);
    let mut dev = project.dev(&format!("--code {file} --url /hello"));
    assert!(dev.prints("did not load").contains("SyntaxError"));
    assert!(dev.get("/hello").starts_with("500") && dev.get("/other").starts_with("404"));

    project.write(file, &code("first"));
    dev.answers("/hello", "200 first");
    dev.prints("] called first");
    let first_port = dev.get("/hello?port")[4..].to_owned();
    assert!(is_listening("127.0.0.1", &first_port) && !is_listening("127.0.0.2", &first_port));

    project.write(file, "broken again (");
    assert!(dev.prints("its old code still serves").contains(file), "{}", dev.log());
    assert_eq!(dev.get("/hello"), "200 first");
    assert!(dev.get("/hello?exit").starts_with("502"));
    dev.answers("/hello", "200 first");

    project.write(file, hanging);
    dev.prints("| hanging");
    project.write(file, &code("second"));
    dev.answers("/hello", "200 second");

    let port = dev.get("/hello?port")[4..].to_owned();
    dev.signal(Signal::KILL);
    dev.until("the runtime to end with its parent", || !is_listening("127.0.0.1", &port));
}

#[test]
fn python_reloads() {
    let code = |word: &str| {
        format!(
            "import os\nfrom flask import request\ndef main():\n    print('called {word}')\n    \
             if 'exit' in request.args: os._exit(3)\n    \
             return os.environ['RUNTIME_PORT'] if 'port' in request.args else '{word}'\n"
        )
    };
    edits_reload_and_faults_cost_no_more_than_in_a_pod(
        "hello.py",
        code,
        "import time\nprint('hanging')\ntime.sleep(600)",
    );
}

#[test]
fn node_reloads() {
    let code = |word: &str| {
        format!(
            "module.exports = async ({{ request }}) => {{ console.log('called {word}');
               if ('exit' in request.query) process.kill(process.pid, 'SIGKILL');
               return {{ status: 200, body: 'port' in request.query ? process.env.RUNTIME_PORT : '{word}' }} }}"
        )
    };
    edits_reload_and_faults_cost_no_more_than_in_a_pod(
        "hello.js",
        code,
        "console.log('hanging'); await new Promise(() => {})",
    );
}

#[test]
fn an_edit_cuts_no_call_and_nothing_is_left_behind() {
    let waiting = "import os, time\ndef main():\n    print('port', os.environ['RUNTIME_PORT'], 'waits')\n    \
                   while not os.path.exists(os.environ['GO']): time.sleep(0.02)\n    return 'old'";
    let project = Project::with(&[("app/main.py", waiting)]);
    project.write("variables", &format!("GO={}", project.folder.path().join("go").display()));
    let mut dev = project.dev("--deploy app --env-from variables");
    let running = dev.send("/any/path");
    let port = dev.prints(" waits").split("] port ").nth(1).unwrap().split(' ').next().unwrap().to_owned();

    project.write("app/main.py", "def main(): return 'new'");
    dev.until("the second load", || dev.log().matches("local loaded").count() == 2);
    assert_eq!(dev.get("/"), "200 new");
    // Longer than an idle process is kept.
    std::thread::sleep(Duration::from_secs(4));
    project.write("go", "");
    assert_eq!(answer(running), "200 old");
    dev.until("the old process to end", || !is_listening("127.0.0.1", &port));

    assert!(dev.signal(Signal::INT));
    assert_eq!(fs::read_dir(&project.scratch).unwrap().count(), 0);
}

const SPECS: &str = "
kind: ArchiveUploadSpec
name: app
include: [app/*]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: stage}, data: {name: '${stage}'}}
---
{apiVersion: fission.io/v1, kind: FunctionAlias, metadata: {name: live}, spec: {functionName: orders, version: orders-v1}}
---
{apiVersion: fission.io/v1, kind: Package, metadata: {name: app}, spec: {deployment: {url: 'archive://app'}}}
---
apiVersion: fission.io/v1
kind: Function
metadata: {name: orders}
spec: {environment: {name: python}, package: {packageref: {name: app}, functionName: orders.main}, secrets: [{name: db}]}
---
apiVersion: fission.io/v1
kind: Function
metadata: {name: report}
spec:
  environment: {name: nodejs}
  package: {packageref: {name: app}, functionName: report}
  configmaps: [{name: settings, mountPath: here}]
  env: [{name: STAGE, valueFrom: {configMapKeyRef: {name: stage, key: name}}}]
  envFrom: [{secretRef: {name: db}}]
---
{apiVersion: fission.io/v1, kind: Function, metadata: {name: jar}, spec: {environment: {name: binary}, package: {packageref: {name: app}}}}
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata: {name: orders}
spec: {relativeurl: '/orders/{id}', methods: [GET], functionref: {type: name, name: orders, alias: live}}
---
{apiVersion: fission.io/v1, kind: TimeTrigger, metadata: {name: often}, spec: {cron: '@every 1s', functionref: {type: name, name: report}}}
";

#[test]
fn a_spec_directory_runs_with_its_routes_timers_and_secrets() {
    let orders = "from pathlib import Path\nfrom flask import request\n\
                  def main(): return request.headers['X-Fission-Params-Id'] + Path('/secrets/default/db/PASSWORD').read_text()";
    let report = "import { readFile } from 'node:fs/promises';
                  export default async ({ request }) => {
                    console.log(request.get('x-fission-timer-name'), await readFile('/configs/here/unit', 'utf8'), process.env.PASSWORD, process.env.STAGE);
                    return { status: 200 } }";
    let project = Project::with(&[
        ("specs/all.yaml", SPECS),
        ("app/orders.py", orders),
        ("app/report.mjs", report),
        ("db.env", "\u{feff}PASSWORD=\"hush\"\r\n"),
        ("settings/unit", "kg"),
    ]);
    let dev = project.dev("--secret db=db.env --configmap settings=settings --set stage=desk");
    dev.answers("/orders/7", "200 7hush");
    dev.prints("often kg hush desk");
    dev.prints("jar did not load: only Python and Node.js");

    project.write("db.env", "PASSWORD=newer");
    dev.answers("/orders/7", "200 7newer");
    project.write("specs/all.yaml", &SPECS.replace("@every 1s", "61 * * * *"));
    assert!(dev.prints("the earlier specs still serve").contains("spec.cron"));
    assert_eq!(dev.get("/orders/7"), "200 7newer");
    project.write("specs/all.yaml", &SPECS.replace("/orders/{id}", "/v2/{id}"));
    dev.answers("/v2/8", "200 8newer");
    assert!(dev.get("/orders/7").starts_with("404"));
}

#[test]
fn a_new_project_runs_and_gets_the_libraries_that_it_asks_for() {
    let python = [
        ("src/requirements.txt", "iniconfig"),
        ("src/main.py", "import iniconfig\ndef main(): return str('site-packages' in iniconfig.__file__)"),
    ];
    let node = [
        ("src/package.json", r#"{"dependencies": {"is-number": "7.0.0"}, "scripts": {"build": "echo 7 >built.json"}}"#),
        (
            "src/index.js",
            "const found = require('is-number')(require('./built.json')); module.exports = async () => ({ status: 200, body: `${found}` })",
        ),
    ];
    for (runtime, edits, expected) in [("python", python, "200 False"), ("node", node, "200 true")] {
        let project = Project::with(&[]);
        assert!(project.run(&format!("init --runtime {runtime}")).0);
        let dev = project.dev("");
        dev.until("a greeting", || dev.get("/hello?name=you").contains("Hello, you!"));
        edits.iter().for_each(|(name, text)| project.write(name, text));
        dev.answers("/hello", expected);
    }
}

#[test]
fn a_library_among_the_functions_own_files_follows_their_edits() {
    let project = Project::with(&[
        ("package.json", r#"{"dependencies": {"own": "file:own"}}"#),
        ("own/package.json", r#"{"name": "own", "version": "1.0.0"}"#),
        ("own/index.js", "module.exports = 'first'"),
        ("index.js", "module.exports = async () => ({ status: 200, body: require('own') })"),
    ]);
    let dev = project.dev("--deploy . --build --runtime node --entrypoint index --url /hello");
    dev.answers("/hello", "200 first");
    project.write("own/index.js", "module.exports = 'second'");
    dev.answers("/hello", "200 second");
}

#[test]
fn its_own_log_in_the_functions_folder_is_no_edit() {
    let project = Project::with(&[("main.py", "def main(): print('called'); return 'hi'")]);
    let dev = project.dev("--deploy .");
    dev.answers("/", "200 hi");
    dev.prints("called");
    std::thread::sleep(Duration::from_secs(2));
    assert_eq!(dev.log().matches("local loaded").count(), 1, "{}", dev.log());
}

#[test]
fn run_local_makes_one_call_with_fissions_flags() {
    let echo = "import os\nfrom flask import request as r\ndef echo():\n    print('logged')\n    \
                return f\"{r.method} {r.path} {r.headers['A']} {r.data.decode()} {os.environ['B']}\", int(r.headers['A'])";
    let project = Project::with(&[("echo", echo)]);
    let line = "fn run-local --image fission/python-env --code echo --entrypoint main.echo -e B=b --method PUT --subpath /x -b hi";
    let (succeeded, output, errors) = project.run(&format!("{line} -H A:201"));
    assert!(succeeded && output == "PUT /x 201 hi b" && errors.contains("logged"), "{output}{errors}");
    for (line, cause) in [
        (&*format!("{line} -H A:418"), "418"),
        ("fn runl --code echo --env python", "no function 'main'"),
        ("fn runl --code echo", "--runtime"),
        ("fn runl --code absent.py", "absent.py"),
        ("fn runl --code echo --secret db", "NAME=PATH"),
        ("fn runl --code echo --secret db=absent", "no file absent"),
        ("dev", "fissile init"),
    ] {
        let (succeeded, output, errors) = project.run(line);
        assert!(!succeeded && output.is_empty() && errors.contains(cause), "{line}: {output}{errors}");
    }
}

#[test]
fn an_asynchronous_route_is_refused_and_not_run_at_once() {
    let project = Project::with(&[("a.py", "def main(): return 'now'")]);
    project.write_specs(&[
        "fn create --spec --name a --env python --code a.py --url /now --state --async-max-age 1h",
        "route create --spec --name later --function a --url /later --invocation-mode async",
    ]);
    let dev = project.dev("");
    dev.answers("/now", "200 now");
    assert!(dev.get("/later").starts_with("501"));
    assert!(dev.prints("route 'later' answers 501 here").contains("keyed state needs a cluster"));
}

#[test]
fn keys_and_callers_are_checked_as_in_a_cluster() {
    let relay = "import os, urllib.request\n\
                 def main(): return urllib.request.urlopen(os.environ['FISSILE_CALL_URL'] + '/b').read()";
    let project = Project::with(&[
        ("a.py", relay),
        ("b.py", "import flask\ndef main(): return flask.request.headers['X-Fissile-Caller']"),
        ("keys.env", "web=hush"),
    ]);
    project.write_specs(&[
        "fn create --spec --name a --env python --code a.py --url /open",
        "fn create --spec --name b --env python --code b.py --allow-caller a",
        "route create --spec --name keyed --function a --url /keyed --api-keys keys",
        "route create --spec --name closed --function a --url /closed --api-keys absent",
    ]);
    let dev = project.dev("--secret keys=keys.env");
    dev.answers("/open", "200 default/a");
    assert!(dev.get("/keyed").starts_with("401") && dev.get("/closed").starts_with("503"));
    dev.prints("route 'closed' is closed: it needs Secret absent");
}
