//! Keeps one function running: on its newest code that loads.

use std::future::pending;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use fissile_wire::PodSetId;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use super::plan::Plan;
use super::platform::{Platform, State};
use super::process::{Prepared, Process, Spare};
use super::toolchain::Toolchains;
use crate::output;

/// Or why there is no plan.
pub type Wanted = Result<Arc<Plan>, String>;

pub struct Supervisor {
    name: String,
    pod_set: PodSetId,
    platform: Arc<Platform>,
    toolchains: Arc<Toolchains>,
    serving: Option<Process>,
    /// What to start again if its process ends.
    last_good: Option<Arc<Prepared>>,
    spare: Option<Spare>,
}

impl Supervisor {
    pub fn new(name: String, pod_set: PodSetId, platform: Arc<Platform>, toolchains: Arc<Toolchains>) -> Self {
        Self { name, pod_set, platform, toolchains, serving: None, last_good: None, spare: None }
    }

    /// Runs until the sender is dropped.
    pub async fn run(mut self, mut wanted: watch::Receiver<Wanted>) {
        let restart = Arc::new(Notify::new());
        wanted.mark_changed();
        loop {
            let (started, is_down) = (self.last_good.clone(), self.serving.is_none());
            let again = tokio::select! {
                biased;
                changed = wanted.changed() => if changed.is_ok() { None } else { return },
                ending = ending(&mut self.serving) => {
                    warning!("the process of {} ended ({ending}); the next call starts it again", self.name);
                    self.serving = None;
                    self.platform.set_state(&self.pod_set, State::Ended(restart.clone()));
                    continue;
                }
                () = restart.notified(), if is_down => started,
            };
            if self.serving.is_none() {
                self.platform.set_state(&self.pod_set, State::Loading);
            }
            let (plan, began) = (wanted.borrow().clone(), Instant::now());
            let loaded = tokio::select! {
                loaded = load(&self.toolchains, plan, again.clone(), &mut self.spare) => loaded,
                // A newer edit ends a load that hangs.
                changed = wanted.changed() => {
                    if changed.is_err() {
                        return;
                    }
                    wanted.mark_changed();
                    continue;
                }
            };
            match loaded {
                Ok(process) => {
                    note!("{} loaded in {} ms", self.name, began.elapsed().as_millis());
                    self.switch_to(process);
                }
                Err(error) => {
                    self.last_good.take_if(|_| again.is_some());
                    self.fail(&error, &restart);
                }
            }
            self.spare = self.spare.take().or_else(|| Spare::like(self.last_good.as_ref()?));
        }
    }

    fn switch_to(&mut self, process: Process) {
        self.platform.set_state(&self.pod_set, State::Serving(process.pod.clone()));
        self.last_good = Some(process.prepared.clone());
        if let Some(old) = self.serving.replace(process) {
            let platform = self.platform.clone();
            tokio::spawn(async move {
                platform.drained(&old.pod.uid).await;
                drop(old);
            });
        }
    }

    fn fail(&self, error: &anyhow::Error, restart: &Arc<Notify>) {
        let rest = if self.last_good.is_some() { "; its old code still serves" } else { "" };
        output::error(&anyhow!("{} did not load{rest}: {error:#}", self.name));
        match (&self.serving, &self.last_good) {
            (Some(_), _) => {}
            (None, Some(_)) => self.platform.set_state(&self.pod_set, State::Ended(restart.clone())),
            (None, None) => self.platform.set_state(&self.pod_set, State::Failed(format!("{error:#}"))),
        }
    }
}

async fn load(
    toolchains: &Toolchains,
    wanted: Wanted,
    again: Option<Arc<Prepared>>,
    spare: &mut Option<Spare>,
) -> Result<Process> {
    match again {
        Some(prepared) => Process::start_again(prepared).await,
        None => Process::start(wanted.map_err(|why| anyhow!(why))?, toolchains, spare.take()).await,
    }
}

async fn ending(process: &mut Option<Process>) -> String {
    match process {
        Some(process) => process.child.ending().await,
        None => pending().await,
    }
}
