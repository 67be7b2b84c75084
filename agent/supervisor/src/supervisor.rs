//! The loop that starts, stops and buries processes, and watches their memory.

use std::{collections::HashMap, ffi::OsString, io, sync::Arc, time::Duration};

use fissile_wire::{
    agent::{Cause, Ending, Processes},
    frame::Channel,
    ports,
    supervisor::{FromSupervisor, ProcessId, Start, ToSupervisor, socket_name},
};
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, wait};
use tokio::{
    net::UnixListener,
    signal::unix::{SignalKind, signal},
    task::JoinSet,
    time::{Instant, sleep_until},
};

use crate::{
    confinement::Confinement,
    family, launcher,
    listener::Listener,
    memory::Memory,
    output::Log,
    parent::Parent,
    process::{self, Descriptors, Process, State, socket_pair},
};

/// A little more than our runtimes give a function to shut down.
const GRACE: Duration = Duration::from_secs(6);
/// Each new capacity costs a report to every operator.
const CAPACITY_INTERVAL: Duration = Duration::from_millis(250);
/// A pod that has had to end a process for lack of room takes no other for this long, lest it get the same one back.
const CROWDED_PAUSE: Duration = Duration::from_secs(30);
const IDLE_PAUSE: Duration = Duration::from_secs(3600);
/// What a new process is taken to need until there are some to measure.
const FORKED_BYTES: u64 = 8 << 20;
const FRESH_BYTES: u64 = 32 << 20;

struct Supervisor<'a> {
    command: &'a [OsString],
    forks: bool,
    /// `None` until it is needed again, should it have ended.
    parent: Option<Parent>,
    confinement: Option<Confinement>,
    listener: Arc<Listener>,
    log: Log,
    processes: HashMap<Pid, Process>,
    ended: JoinSet<FromSupervisor>,
    used_when_empty: u64,
    crowded_at: Option<Instant>,
}

/// Runs until SIGTERM, or until the agent has gone.
pub async fn run(command: &[OsString], forks: bool) -> io::Result<()> {
    let terminated = fissile_process::terminated()?;
    let mut children = signal(SignalKind::child())?;
    fissile_process::raise_file_limit();
    set_child_subreaper(Some(getpid()))?;
    let mut supervisor = Supervisor {
        command,
        forks,
        parent: if forks { Some(Parent::start(command).await?) } else { None },
        confinement: Confinement::of_this_container()?,
        listener: Arc::new(Listener::new()),
        log: Log::new(),
        processes: HashMap::new(),
        ended: JoinSet::new(),
        used_when_empty: Memory::now().used,
        crowded_at: None,
    };
    let outcome = tokio::select! {
        outcome = supervisor.serve(&mut children) => outcome,
        () = terminated => Ok(()),
    };

    let deadline = Instant::now() + GRACE;
    Vec::from_iter(supervisor.processes.keys().copied()).into_iter().for_each(|pid| supervisor.stop(pid, false));
    while !supervisor.processes.is_empty() && tokio::time::timeout_at(deadline, children.recv()).await.is_ok() {
        supervisor.bury();
    }
    supervisor.ended.join_all().await;
    outcome.or_else(|error| if error.kind() == io::ErrorKind::UnexpectedEof { Ok(()) } else { Err(error) })
}

impl Supervisor<'_> {
    async fn serve(&mut self, children: &mut tokio::signal::unix::Signal) -> io::Result<()> {
        let port =
            std::env::var("RUNTIME_PORT").map_or(Ok(ports::RUNTIME), |it| it.parse()).map_err(io::Error::other)?;
        // The agent looks for the socket once the port is open.
        let socket = UnixListener::bind(socket_name(port))?;
        tokio::spawn(self.listener.clone().serve(fissile_process::listen(port)?));
        let mut agent = Channel::new(socket.accept().await?.0);
        drop(socket);

        let (mut capacity, mut told_at) = (self.capacity(Memory::now()), Instant::now());
        let (password, confined) = (self.listener.password.clone(), self.confinement.is_some());
        agent.send(&FromSupervisor::Hello(Processes { password, confined, capacity })).await?;
        let mut next_look = Instant::now();
        loop {
            tokio::select! {
                biased;
                () = sleep_until(next_look) => {
                    let (memory, now) = (Memory::now(), Instant::now());
                    self.enforce_limits(memory, now);
                    let fits = self.capacity(memory);
                    if fits != capacity && (now - told_at >= CAPACITY_INTERVAL || self.crowded_at > Some(told_at)) {
                        (capacity, told_at) = (fits, now);
                        agent.send(&FromSupervisor::Capacity(capacity)).await?;
                    }
                    let is_idle = self.processes.is_empty() && fits == capacity;
                    next_look = now + if is_idle { IDLE_PAUSE } else { memory.pause() };
                }
                _ = children.recv() => {
                    self.bury();
                    next_look = Instant::now();
                }
                Some(Ok(ended)) = self.ended.join_next() => agent.send(&ended).await?,
                order = agent.receive() => match order? {
                    ToSupervisor::Start(start) => {
                        let answer = self.start(&start).await.map_or_else(|error| not_started(start.process, &error), |()| {
                            FromSupervisor::Started(start.process)
                        });
                        agent.send(&answer).await?;
                        next_look = next_look.min(Instant::now() + Duration::from_millis(10));
                    }
                    ToSupervisor::Loaded(process) if self.admit(process) => {
                        agent.send(&FromSupervisor::Admitted(process)).await?;
                    }
                    ToSupervisor::Loaded(_) => next_look = Instant::now(),
                    ToSupervisor::Stop { process, forced } => {
                        self.pid_of(process).into_iter().for_each(|pid| self.stop(pid, forced));
                    }
                },
            }
        }
    }

    async fn start(&mut self, start: &Start) -> io::Result<()> {
        let variables = process::prepare(start)?;
        let ((ours, channel), (output, stdout, stderr)) = (socket_pair()?, self.log.attach(&start.name)?);
        let descriptors = Descriptors { channel, stdout, stderr };
        let pid = if self.forks && Parent::can_apply(&variables) {
            let ruleset =
                self.confinement.as_ref().map(|it| it.ruleset(&start.directory, &start.readable)).transpose()?;
            let parent = match &mut self.parent {
                Some(parent) => parent,
                absent => absent.insert(Parent::start(self.command).await?),
            };
            parent.fork(descriptors, &variables, ruleset.and_then(Option::from)).await?
        } else {
            launcher::start(self.command, start, self.confinement.is_some(), variables, descriptors)?
        };
        process::lower_priority(pid);
        self.listener.open(start.revision, ours);
        let (id, revision, directory) = (start.process, start.revision, start.directory.clone());
        self.processes
            .insert(pid, Process { id, revision, directory, output, state: State::Running, is_admitted: false });
        Ok(())
    }

    fn pid_of(&self, id: ProcessId) -> Option<Pid> {
        self.processes.iter().find(|(_, process)| process.id == id).map(|(pid, _)| *pid)
    }

    fn running(&self) -> impl Iterator<Item = (&Pid, &Process)> {
        self.processes.iter().filter(|(_, process)| matches!(process.state, State::Running))
    }

    fn is_loading(&self, pid: Pid) -> bool {
        self.processes.get(&pid).is_some_and(|process| matches!(process.state, State::Running) && !process.is_admitted)
    }

    /// Whether ending this process would cost no call, and leave the room to others.
    fn can_crowd_out(&self, pid: Pid) -> bool {
        self.is_loading(pid) && self.running().count() > 1
    }

    fn admit(&mut self, id: ProcessId) -> bool {
        let Some((&pid, _)) = self.running().find(|(_, process)| process.id == id) else { return false };
        let is_in_the_way = self.running().count() > 1 && Memory::now().is_overfull();
        if is_in_the_way {
            self.crowd_out(pid);
        } else {
            self.processes.entry(pid).and_modify(|process| process.is_admitted = true);
        }
        !is_in_the_way
    }

    /// For a process that has had no call.
    fn crowd_out(&mut self, pid: Pid) {
        self.crowded_at = Some(Instant::now());
        let why = "the function did not fit beside the others in its pod, and is loaded into another";
        self.kill(pid, Some((Cause::CrowdedOut, why.into())));
    }

    fn stop(&mut self, pid: Pid, forced: bool) {
        if forced {
            return self.kill(pid, None);
        }
        if let Some(process) = self.processes.get_mut(&pid).filter(|it| matches!(it.state, State::Running)) {
            self.listener.close(process.revision);
            process.state = State::Stopping(Instant::now() + GRACE);
            let _ = kill_process(pid, Signal::TERM);
        }
    }

    fn kill(&mut self, pid: Pid, why: Option<(Cause, String)>) {
        if let Some(process) = self.processes.get_mut(&pid).filter(|it| !matches!(it.state, State::Killed(_))) {
            // Once a process has been asked to stop, its revision may belong to its successor.
            if matches!(process.state, State::Running) {
                self.listener.close(process.revision);
            }
            process.state = State::Killed(why);
        }
        family::all().remove(&pid).unwrap_or_default().kill();
    }

    /// Collects the children that have ended, and ends what a function leaves behind.
    fn bury(&mut self) {
        let mut heads = Vec::new();
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
            self.parent.take_if(|parent| parent.pid == pid);
            // The kernel was quicker than we were.
            if status.terminating_signal() == Some(Signal::KILL.as_raw()) && self.can_crowd_out(pid) {
                self.crowd_out(pid);
            }
            let Some(process) = self.processes.remove(&pid) else { continue };
            if matches!(process.state, State::Running) {
                self.listener.close(process.revision);
            }
            heads.push(pid);
            self.ended.spawn(async move { FromSupervisor::Ended(process.id, process.finish(status).await) });
        }
        if !heads.is_empty() {
            family::all().iter().filter(|(head, _)| heads.contains(head)).for_each(|(_, family)| family.kill());
        }
    }

    fn enforce_limits(&mut self, memory: Memory, now: Instant) {
        let is_overdue = |process: &Process| matches!(process.state, State::Stopping(until) if until <= now);
        let overdue = self.processes.iter().filter(|(_, process)| is_overdue(process)).map(|(pid, _)| *pid);
        Vec::from_iter(overdue).into_iter().for_each(|pid| self.kill(pid, None));

        // The memory of a process that has been killed is free only when it has ended.
        if !memory.is_critical() || self.processes.values().any(|it| matches!(it.state, State::Killed(Some(_)))) {
            return;
        }
        let parent = self.parent.as_ref().map(|parent| parent.pid);
        let families = family::all().into_iter().filter(|(head, _)| Some(*head) != parent);
        let Some((head, family)) = families.max_by_key(|(head, family)| (self.is_loading(*head), family.bytes)) else {
            return;
        };
        if self.can_crowd_out(head) {
            return self.crowd_out(head);
        }
        family.kill();
        let (took, limit) = (family.bytes >> 20, memory.limit >> 20);
        let why = format!(
            "the function's process was ended because it took the most memory, {took} MiB, when its pod neared its \
             limit of {limit} MiB; raise the Environment's resources.limits.memory, or give the function resources"
        );
        self.kill(head, Some((Cause::OutOfMemory, why)));
    }

    fn capacity(&self, memory: Memory) -> u32 {
        let is_crowded = self.crowded_at.is_some_and(|since| since.elapsed() < CROWDED_PAUSE);
        if is_crowded && !self.processes.is_empty() {
            return 1;
        }
        let least_each = if self.forks { FORKED_BYTES } else { FRESH_BYTES };
        memory.capacity(self.processes.len() as u32, self.used_when_empty, least_each)
    }
}

fn not_started(process: ProcessId, error: &io::Error) -> FromSupervisor {
    let message = format!("cannot start the function's process: {error}");
    FromSupervisor::Ended(process, Ending { cause: Cause::NotStarted, message, log: String::new() })
}
