//! Running programs to their end.

use std::io::Write;
use std::process::{Command, Stdio};

#[derive(Debug)]
#[must_use = "call `ok` or `refused`"]
pub struct Outcome {
    pub command: String,
    /// `None` if a signal ended the program.
    pub code: Option<i32>,
    pub stdout: String,
    /// Holds `kubectl`'s admission warnings too.
    pub stderr: String,
}

impl Outcome {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    /// Asserts success, and gives the standard output.
    #[track_caller]
    pub fn ok(self) -> String {
        assert!(self.succeeded(), "{} failed:\n{}{}", self.command, self.stdout, self.stderr);
        self.stdout
    }

    /// Asserts failure, and gives the standard error.
    #[track_caller]
    pub fn refused(self) -> String {
        assert!(!self.succeeded(), "{} should have failed:\n{}{}", self.command, self.stdout, self.stderr);
        self.stderr
    }
}

pub fn run(command: &mut Command) -> Outcome {
    run_with_input(command, "")
}

pub fn run_with_input(command: &mut Command, input: &str) -> Outcome {
    let description = format!("{command:?}");
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.unwrap_or_else(|error| panic!("cannot start {description}: {error}"));
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // A program that ends without reading its input says why in its own output.
        scope.spawn(move || stdin.write_all(input.as_bytes()).ok());
        child.wait_with_output().unwrap()
    });
    Outcome {
        command: description,
        code: output.status.code(),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

/// `kubectl` as the cluster's administrator, from the repository's root.
pub fn kubectl(arguments: &[&str]) -> Outcome {
    run(kubectl_command().args(arguments))
}

pub(crate) fn kubectl_command() -> Command {
    let mut command = Command::new("kubectl");
    command.current_dir(crate::cluster::repository());
    command
}
