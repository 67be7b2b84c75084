//! The command line, run from a scratch folder as a user runs it.

mod access;
mod commands;
mod console;
mod distribution;
mod durable;
mod history;
mod projects;
mod releases;
mod rest;
mod specs;
mod stages;
mod support;
mod versions;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use fissile_e2e::{Namespace, Outcome, cluster, run};
use tempfile::TempDir;

struct Desk {
    folder: TempDir,
    namespace: String,
    program: PathBuf,
    /// The administrator's, if none.
    kubeconfig: Option<PathBuf>,
}

impl Desk {
    fn new(namespace: &Namespace) -> Self {
        let folder = tempfile::Builder::new().prefix("my café ").tempdir().unwrap();
        Self { folder, namespace: namespace.name.clone(), program: cluster::program("fissile"), kubeconfig: None }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// `line` is split at spaces.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args(line.split(' ')).current_dir(&self.folder).env("FISSION_DEFAULT_NAMESPACE", &self.namespace);
        command.envs(self.kubeconfig.iter().map(|path| ("KUBECONFIG", path)));
        command
    }

    fn run(&self, line: &str) -> Outcome {
        run(&mut self.command(line))
    }

    /// Writes `main.py`, which answers with `text`.
    fn answer_with(&self, text: &str) {
        self.write("main.py", format!("def main(): return {text:?}"));
    }

    /// All that a terminal is sent.
    #[track_caller]
    fn on_a_terminal(&self, line: &str) -> String {
        let mut script = Command::new("script");
        script.args([
            "--quiet",
            "--return",
            "--command",
            &format!("set -f; stty cols 120; \"$PROGRAM\" {line}"),
            "/dev/null",
        ]);
        script.current_dir(&self.folder).env("PROGRAM", &self.program).env("SHELL", "/bin/sh").env("TERM", "xterm");
        run(script.env("FISSION_DEFAULT_NAMESPACE", &self.namespace)).ok()
    }

    /// Writes a spec file that, like most, names no namespace.
    #[track_caller]
    fn spec(&self, line: &str) -> String {
        run(self.command(line).arg("--spec").env_remove("FISSION_DEFAULT_NAMESPACE")).ok()
    }
}

/// Bytes that no zip makes smaller.
fn noise(size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(size as u64).fill(&mut bytes);
    bytes
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
