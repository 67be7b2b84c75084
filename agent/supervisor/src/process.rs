//! One function's process: what it is given, and how it ended.

use std::{
    ffi::{OsStr, OsString},
    fs,
    io::{self, IoSlice},
    mem::MaybeUninit,
    os::{
        fd::{BorrowedFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::PathBuf,
};

use fissile_wire::{
    Revision,
    agent::{Cause, Ending},
    supervisor::{ProcessId, Start},
};
use rustix::{
    net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg},
    process::{Pid, Signal, WaitStatus},
};
use tokio::{io::Interest, net::UnixStream, task::spawn_blocking, time::Instant};

use crate::output::Output;

/// Functions give way to the supervisor, which must be quick to end one that fills the memory.
const NICENESS: i32 = 5;

pub type Variables = Vec<(OsString, OsString)>;

/// The process's own ends.
pub struct Descriptors {
    pub channel: OwnedFd,
    pub stdout: OwnedFd,
    pub stderr: OwnedFd,
}

pub struct Process {
    pub id: ProcessId,
    pub revision: Revision,
    pub directory: PathBuf,
    pub output: Output,
    pub state: State,
    /// Until then it has no calls, and so can be ended at no cost.
    pub is_admitted: bool,
}

pub enum State {
    Running,
    /// It has been asked to end, and is killed at this time.
    Stopping(Instant),
    /// With the reason, if it is ours.
    Killed(Option<(Cause, String)>),
}

impl Process {
    /// Waits for its last output, and removes what it wrote, which the agent's user may be unable to.
    pub async fn finish(self, status: WaitStatus) -> Ending {
        let (cause, message) = match (self.state, status.terminating_signal()) {
            (State::Killed(Some(why)), _) => why,
            (State::Running, Some(signal)) if signal == Signal::KILL.as_raw() => {
                (Cause::Exited, "the function's process was killed, as happens when memory runs out".into())
            }
            (_, Some(signal)) => (Cause::Exited, format!("the function's process ended by signal {signal}")),
            (_, None) => {
                let code = status.exit_status().unwrap_or_default();
                (Cause::Exited, format!("the function's process ended with exit code {code}"))
            }
        };
        let folders = fs::read_dir(self.directory).into_iter().flatten().flatten();
        let _ = spawn_blocking(|| folders.for_each(|folder| drop(fs::remove_dir_all(folder.path())))).await;
        Ending { cause, message, log: self.output.finish().await }
    }
}

/// Makes the folder for the process's temporary files, and gives all variables that differ from the container's.
pub fn prepare(start: &Start) -> io::Result<Variables> {
    let temporary = start.directory.join("tmp");
    fs::create_dir(&temporary)?;
    let has_common_home = std::env::var_os("HOME").is_none_or(|home| home == "/tmp");
    let ours = ["TMPDIR"].into_iter().chain(has_common_home.then_some("HOME"));
    let own = start.variables.iter().map(|it| (it.name.clone().into(), OsStr::from_bytes(&it.value).into()));
    Ok(ours.map(|name| (name.into(), temporary.clone().into())).chain(own).collect())
}

/// Also makes the kernel end a function before the supervisor, on a node where it ends only one process.
pub fn lower_priority(pid: Pid) {
    let _ = rustix::process::setpriority_process(Some(pid), NICENESS);
    let _ = fs::write(format!("/proc/{pid}/oom_score_adj"), "1000");
}

/// Our end, and a child's.
pub fn socket_pair() -> io::Result<(UnixStream, OwnedFd)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((UnixStream::from_std(ours)?, theirs.into()))
}

/// `message` is short, so the kernel takes it whole or not at all.
pub async fn send_descriptors(socket: &UnixStream, message: &[u8], descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    let send = || {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(8))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(descriptors));
        Ok(sendmsg(socket, &[IoSlice::new(message)], &mut control, SendFlags::NOSIGNAL)?)
    };
    socket.async_io(Interest::WRITABLE, send).await.map(drop)
}
