//! Gives each function of a shared pod a confined process of its own. [`fissile_wire::supervisor`] has the protocol.
//!
//! A runtime that finds itself in a shared pod replaces itself with this program, and passes its own command line:
//!
//! ```text
//! fissile-supervisor fork|exec COMMAND...
//! ```
//!
//! Each process is that runtime again, with one function. Instead of listening, it receives its connections on
//! descriptor 3. With `fork`, the runtime can also act as a [warm parent](parent), from which processes are forked.

mod confinement;
mod family;
mod launcher;
mod listener;
mod memory;
mod output;
mod parent;
mod process;
mod supervisor;

use std::{ffi::OsString, io, process::ExitCode};

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let outcome = match arguments.split_first() {
        Some((mode, rest)) if mode == launcher::MODE => launcher::run(rest).map(|never| match never {}),
        Some((mode, command @ [_, ..])) if mode == "fork" || mode == "exec" => supervise(command, mode == "fork"),
        _ => Err(io::Error::other("the arguments are: fork|exec COMMAND...")),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("fissile-supervisor: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn supervise(command: &[OsString], forks: bool) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(supervisor::run(command, forks));
    runtime.shutdown_background();
    outcome
}
