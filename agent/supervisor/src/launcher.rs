//! Starts a function's process afresh. This program runs once more in between, to confine itself and then become it.

use std::{
    convert::Infallible,
    ffi::OsString,
    fs::File,
    io,
    os::{fd::IntoRawFd, unix::process::CommandExt},
    path::PathBuf,
    process::Command,
};

use fissile_wire::supervisor::{SHARED_VARIABLE, Start};
use rustix::process::Pid;

use crate::{
    confinement::Confinement,
    process::{Descriptors, Variables},
};

pub const MODE: &str = "launch";
/// Tells a runtime what it is: `process` or `parent`.
pub const ROLE_VARIABLE: &str = "FISSILE_ROLE";
const CONFINED: &str = "confined";
const END_OF_FOLDERS: &str = "--";

pub fn start(
    command: &[OsString],
    start: &Start,
    confined: bool,
    variables: Variables,
    given: Descriptors,
) -> io::Result<Pid> {
    let mut launcher = Command::new("/proc/self/exe");
    launcher.args([MODE, if confined { CONFINED } else { "unconfined" }]);
    launcher.arg(&start.directory).args(&start.readable).arg(END_OF_FOLDERS).args(command);
    launcher.envs(variables).env_remove(SHARED_VARIABLE).env(ROLE_VARIABLE, "process");
    let child = launcher.stdin(given.channel).stdout(given.stdout).stderr(given.stderr).spawn()?;
    Ok(Pid::from_child(&child))
}

/// The arguments are whether to confine, the function's directory, its folders of data, `--`, and the command.
pub fn run(arguments: &[OsString]) -> io::Result<Infallible> {
    // Only the standard three are open, so the channel becomes descriptor 3, which stays open for the command.
    let _ = rustix::io::dup(io::stdin())?.into_raw_fd();
    let end = arguments.iter().position(|argument| argument == END_OF_FOLDERS).unwrap_or(arguments.len());
    let ([confinement, directory, data @ ..], [_, program, rest @ ..]) = arguments.split_at(end) else {
        return Err(io::Error::other("the arguments are: confined|unconfined DIRECTORY FOLDER... -- COMMAND..."));
    };
    rustix::process::setsid()?;
    if confinement == CONFINED {
        let confinement = Confinement::of_this_container()?.ok_or_else(|| io::Error::other("Landlock has failed"))?;
        let data = Vec::from_iter(data.iter().map(PathBuf::from));
        confinement.ruleset(directory.as_ref(), &data)?.restrict_self().map_err(io::Error::other)?;
    }
    Err(Command::new(program).args(rest).stdin(File::open("/dev/null")?).exec())
}
