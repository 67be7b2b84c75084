//! Follows the files. Polling works on every file system, and with every editor's way of saving.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use fissile_crds::{FunctionReference, HttpTrigger, TimeTrigger};
use fissile_router::catalog::key;
use fissile_wire::PodSetId;
use fissile_wire::access::{CALL_URL_VARIABLE, KeySource};
use kube::ResourceExt;
use tokio::sync::watch;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{Instant, sleep};

use super::files::Stamp;
use super::plan::{Plan, uid};
use super::platform::{Platform, State};
use super::project::{Input, LOCAL_HOSTS, Project};
use super::supervisor::{Supervisor, Wanted};
use super::toolchain::Toolchains;
use super::values::{Data, DataFlags};
use super::{keys, timers};
use crate::{output, table};

const LOOK_INTERVAL: Duration = Duration::from_millis(60);

pub struct Reloader {
    platform: Arc<Platform>,
    toolchains: Arc<Toolchains>,
    input: Arc<Input>,
    flags: Arc<DataFlags>,
    project: Arc<Project>,
    specs: Settled<Vec<Stamp>>,
    /// By UID. A supervisor ends when its entry goes.
    functions: HashMap<String, (Settled<Wanted>, watch::Sender<Wanted>)>,
    timers: JoinSet<()>,
    keys: BTreeMap<KeySource, keys::Found>,
    /// The routes and timers, as they were last printed.
    shown: Vec<String>,
}

impl Reloader {
    /// Fails if the project cannot be read at all. Later faults are only printed.
    pub async fn start(platform: Arc<Platform>, input: Input, flags: DataFlags) -> Result<Self> {
        let (specs, project) = (Settled::new(input.stamps()), input.read()?);
        let mut reloader = Self {
            platform,
            toolchains: Arc::default(),
            input: input.into(),
            flags: flags.into(),
            project: Arc::default(),
            specs,
            functions: HashMap::new(),
            timers: JoinSet::new(),
            keys: BTreeMap::new(),
            shown: Vec::new(),
        };
        reloader.adopt(project);
        reloader.offer_plans().await?;
        Ok(reloader)
    }

    pub async fn run(mut self) -> Result<()> {
        loop {
            let (started, input) = (Instant::now(), self.input.clone());
            if self.specs.take(self.input.stamps()).is_some() {
                match spawn_blocking(move || input.read()).await? {
                    Ok(project) => self.adopt(project),
                    Err(error) => output::error(&error.context("the earlier specs still serve")),
                }
            }
            self.offer_plans().await?;
            // A large project is looked at less often, so that looking takes a third of a core at most.
            sleep((started.elapsed() * 2).clamp(LOOK_INTERVAL, Duration::from_secs(2))).await;
        }
    }

    fn adopt(&mut self, project: Arc<Project>) {
        let catalog = &self.platform.router.catalog;
        catalog.trigger_keys().iter().for_each(|key| catalog.remove_trigger(key));
        let names: Vec<_> =
            project.functions.iter().map(|it| key(&namespace(&it.object), &it.object.name_any())).collect();
        catalog.function_keys().iter().filter(|key| !names.contains(key)).for_each(|key| catalog.remove_function(key));
        project.functions.iter().for_each(|function| catalog.put_function(&with_uid(&function.object)));
        project.routes.iter().for_each(|route| catalog.put_trigger(with_uid(route)));
        catalog.publish();
        self.functions.retain(|known, _| project.functions.iter().any(|function| uid(&function.object) == *known));

        if project.timers != self.project.timers {
            self.timers =
                project.timers.iter().map(|timer| timers::run(self.platform.clone(), timer.clone())).collect();
        }
        let routes = project.routes.iter().map(|route| self.describe_route(route));
        let lines: Vec<_> = routes.chain(project.timers.iter().map(describe_timer)).collect();
        if lines != self.shown {
            lines.iter().for_each(|line| say!("{line}"));
        }
        (self.project, self.shown) = (project, lines);
    }

    async fn offer_plans(&mut self) -> Result<()> {
        let (project, flags, platform) = (self.project.clone(), self.flags.clone(), self.platform.clone());
        let (plans, keys) = spawn_blocking(move || {
            let data = Data { flags: &flags, config_maps: &project.config_maps };
            let plan = |function| {
                let mut plan = Plan::now(function, &data).map_err(|error| format!("{error:#}"))?;
                plan.values.variables.entry(CALL_URL_VARIABLE.into()).or_insert(platform.call_url(&function.object));
                Ok(Arc::new(plan))
            };
            (project.functions.iter().map(plan).collect::<Vec<Wanted>>(), keys::of_routes(&project.routes, &data))
        })
        .await?;
        let news = keys.iter().filter(|(source, found)| self.keys.get(source) != Some(found));
        news.filter_map(|(_, found)| found.as_ref().err()).for_each(|why| warning!("{why}"));
        self.platform.set_access(&keys, self.project.functions.iter().map(|function| &function.object));
        self.keys = keys;
        for (function, wanted) in self.project.functions.iter().zip(plans) {
            let uid = uid(&function.object);
            if let Some((plans, supervisor)) = self.functions.get_mut(&uid) {
                plans.take(wanted).into_iter().for_each(|wanted| drop(supervisor.send_replace(wanted)));
                continue;
            }
            let (sender, receiver) = watch::channel(wanted.clone());
            let pod_set = PodSetId::of_function(&uid);
            self.platform.set_state(&pod_set, State::Loading);
            let supervisor =
                Supervisor::new(function.object.name_any(), pod_set, self.platform.clone(), self.toolchains.clone());
            tokio::spawn(supervisor.run(receiver));
            self.functions.insert(uid, (Settled::new(wanted), sender));
        }
        Ok(())
    }

    fn describe_route(&self, route: &HttpTrigger) -> String {
        let (address, path) = (self.platform.public, route.path());
        let url = match route.spec.host.as_str() {
            "" => format!("http://{address}{path}"),
            host if LOCAL_HOSTS.contains(&host) => format!("http://{host}:{}{path}", address.port()),
            host => format!("http://{address}{path} with Host: {host}"),
        };
        format!("{} {url} -> {}", table::methods(route), targets(&route.spec.functionref))
    }
}

fn describe_timer(timer: &TimeTrigger) -> String {
    format!("timer {} ({}) -> {}", timer.name_any(), timer.spec.cron, targets(&timer.spec.functionref))
}

fn targets(reference: &FunctionReference) -> String {
    let names = [&reference.name].into_iter().chain(reference.functionweights.keys()).filter(|name| !name.is_empty());
    names.cloned().collect::<Vec<_>>().join(", ")
}

fn namespace(object: &impl ResourceExt) -> String {
    object.namespace().unwrap_or_default()
}

fn with_uid<K: ResourceExt + Clone>(object: &K) -> K {
    let mut copy = object.clone();
    copy.meta_mut().uid = Some(uid(object));
    copy
}

/// Lets a change through once it has been seen twice, so that a file is not read while it is half written.
struct Settled<T> {
    seen: T,
    taken: T,
}

impl<T: Clone + PartialEq> Settled<T> {
    fn new(first: T) -> Self {
        Self { seen: first.clone(), taken: first }
    }

    fn take(&mut self, now: T) -> Option<T> {
        let is_still = std::mem::replace(&mut self.seen, now) == self.seen;
        (is_still && self.seen != self.taken).then(|| {
            self.taken = self.seen.clone();
            self.seen.clone()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_passes_once_and_only_when_it_has_come_to_rest() {
        let mut settled = Settled::new("old");
        let passed = ["old", "", "half", "new", "new", "new", "", "new", "new"].map(|now| settled.take(now));
        assert_eq!(passed, [None, None, None, None, Some("new"), None, None, None, None]);
    }
}
