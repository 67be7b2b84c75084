//! The warm parent: a runtime that has imported its libraries, and forks a function's process on request.
//!
//! Every process starts with a copy of its memory, so it never learns anything about a function. It gets only
//! descriptors, on its standard input: the channel, the two outputs, a file of variables, and the Landlock ruleset if
//! there is one. The new process reads the variables and confines itself. The parent answers each request, and its own
//! start, with a process id of four bytes. It forks twice, which makes the process the supervisor's child.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Seek, Write},
    os::{
        fd::{AsFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    process::Command,
    time::Duration,
};

use fissile_wire::supervisor::SHARED_VARIABLE;
use rustix::{
    fs::{MemfdFlags, memfd_create},
    process::{Pid, Signal, kill_process},
};
use tokio::{io::AsyncReadExt, net::UnixStream, time::timeout};

use crate::{
    launcher::ROLE_VARIABLE,
    process::{Descriptors, Variables, send_descriptors, socket_pair},
};

const ANSWER_DEADLINE: Duration = Duration::from_secs(120);
/// The interpreter or the C library reads these as it starts, so a forked process would miss them.
const READ_AT_START: [&str; 8] = ["PYTHON", "LD_", "LC_", "LANG", "TZ", "MALLOC_", "GLIBC_", "OPENSSL_"];

pub struct Parent {
    pub pid: Pid,
    requests: UnixStream,
}

impl Parent {
    /// Returns once it is warm.
    pub async fn start(command: &[OsString]) -> io::Result<Self> {
        let (requests, theirs) = socket_pair()?;
        let mut runtime = Command::new(&command[0]);
        runtime.args(&command[1..]).env_remove(SHARED_VARIABLE).env(ROLE_VARIABLE, "parent");
        // Functions can write to `/tmp`, and an interpreter imports from its home.
        if std::env::var_os("HOME").is_some_and(|home| home == "/tmp") {
            runtime.env("HOME", "/");
        }
        let mut parent = Self { pid: Pid::from_child(&runtime.stdin(theirs).spawn()?), requests };
        drop(runtime);
        parent.answer().await?;
        Ok(parent)
    }

    pub fn can_apply(variables: &Variables) -> bool {
        !variables.iter().any(|(name, _)| READ_AT_START.iter().any(|it| name.as_bytes().starts_with(it.as_bytes())))
    }

    pub async fn fork(&mut self, given: Descriptors, variables: &Variables, rules: Option<OwnedFd>) -> io::Result<Pid> {
        let mut file = File::from(memfd_create("variables", MemfdFlags::CLOEXEC)?);
        for (name, value) in variables {
            file.write_all(&[name.as_bytes(), b"=", value.as_bytes(), b"\0"].concat())?;
        }
        file.rewind()?;
        let mut descriptors = vec![given.channel.as_fd(), given.stdout.as_fd(), given.stderr.as_fd(), file.as_fd()];
        descriptors.extend(rules.as_ref().map(AsFd::as_fd));
        send_descriptors(&self.requests, b"f", &descriptors).await?;
        self.answer().await
    }

    async fn answer(&mut self) -> io::Result<Pid> {
        let Ok(answer) = timeout(ANSWER_DEADLINE, self.requests.read_i32()).await else {
            // Its late answer would be taken for the next request's.
            kill_process(self.pid, Signal::KILL)?;
            return Err(io::Error::other("the warm parent does not answer"));
        };
        let pid = answer.map_err(|error| io::Error::other(format!("the warm parent has ended: {error}")))?;
        Pid::from_raw(pid.max(0))
            .ok_or_else(|| io::Error::other("the warm parent cannot fork; is a limit on PIDs reached?"))
    }
}
