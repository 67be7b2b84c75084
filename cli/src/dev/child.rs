//! A runtime as a child process, whose output is printed under the function's name.

use std::process::Stdio;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::ChildStdin;

use super::plan::Plan;
use super::port::ReservedPort;
use super::sandbox::Sandbox;
use super::toolchain::Launch;
use crate::output;

const LONGEST_LINE: u64 = 1 << 20;

/// Dropping it kills the runtime and all that it started.
pub struct Child {
    pub port: ReservedPort,
    process: tokio::process::Child,
    group: Option<Pid>,
    /// The runtime ends when this closes, so it does even if this program is killed.
    _lifeline: Option<ChildStdin>,
}

impl Child {
    pub fn spawn(plan: &Plan, sandbox: &Sandbox, launch: &Launch) -> Result<Self> {
        let port = ReservedPort::new()?;
        let address = port.address;
        let mut command = launch.command();
        command.envs(&plan.values.variables).current_dir(sandbox.root()).process_group(0);
        command.env("RUNTIME_HOST", address.ip().to_string()).env("RUNTIME_PORT", address.port().to_string());
        command.env("FISSILE_DEV_ROOT", sandbox.root());
        let process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut process = process.context("cannot start the runtime")?;

        let printer = Printer {
            function: plan.metadata.name.clone(),
            copy: sandbox.code.display().to_string(),
            original: plan.file().map_or_else(|| ".".to_owned(), |file| file.display().to_string()),
        };
        tokio::spawn(printer.clone().print(process.stdout.take()));
        tokio::spawn(printer.print(process.stderr.take()));
        let group = process.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(Self { port, group, _lifeline: process.stdin.take(), process })
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.process.try_wait(), Ok(None))
    }

    /// Says how it ended, once it has.
    pub async fn ending(&mut self) -> String {
        self.process.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // The only error is that nothing is left.
        let _ = self.group.map(|group| kill_process_group(group, Signal::KILL));
    }
}

/// Shows the user's own paths in place of the copy's.
#[derive(Clone)]
struct Printer {
    function: String,
    copy: String,
    original: String,
}

impl Printer {
    async fn print(self, pipe: Option<impl AsyncRead + Unpin>) {
        let Some(mut pipe) = pipe.map(BufReader::new) else { return };
        let (as_url, as_folder) = (format!("file://{}", self.copy), format!("{}/", self.copy));
        let mut line = Vec::new();
        while (&mut pipe).take(LONGEST_LINE).read_until(b'\n', &mut line).await.is_ok_and(|count| count > 0) {
            let text = String::from_utf8_lossy(&line).replace(&as_url, &self.copy);
            let text = text.replace(&as_folder, "").replace(&self.copy, &self.original);
            output::aside(0, &format_args!("{} | {}", self.function, text.trim_end_matches(['\r', '\n'])));
            line.clear();
        }
    }
}
