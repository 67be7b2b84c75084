//! Proves that the code that was just written builds, loads in a real pod, and is what callers get.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use fissile_crds::conditions::{LOADED, READY};
use fissile_crds::reasons::{self, InProgress, PodReason, ReferenceReason};
use fissile_crds::{Environment, Function, FunctionStatus, FunctionVersion, Package, function_of_version};
use fissile_wire::headers;
use http::{Request, StatusCode};
use kube::ResourceExt;
use tokio::time::{Instant, sleep};

use super::build::built_package;
use crate::cluster::{Cluster, poll};
use crate::gateway;
use crate::object::Conditions;

const LOOK_INTERVAL: Duration = Duration::from_millis(200);
/// For the operator to see an object that was created just before, or to add the runtime's log to its message.
pub const SETTLING: Duration = Duration::from_secs(1);
/// For a missing Secret or Environment, which may be part of the same apply.
pub const REFERENCE_PATIENCE: Duration = Duration::from_secs(3);
/// For another attempt at a load that failed before this run, whose cause may have passed.
const SECOND_CHANCE: Duration = Duration::from_secs(8);
/// For the kubelet's second attempt at an image or a container.
const RETRY_PATIENCE: Duration = Duration::from_secs(15);
/// For what may pass, such as a pod that is slow to start.
pub const OBSTACLE_PATIENCE: Duration = Duration::from_secs(45);
/// For a new node, or for the pods of other functions to go idle.
const ROOM_PATIENCE: Duration = Duration::from_secs(180);

const ROLLOUT_PATIENCE: Duration = Duration::from_secs(15);
const FIRST_BUILD_PATIENCE: Duration = Duration::from_secs(600);

/// What a Function's status must reflect before it says anything of the latest change.
#[derive(Default)]
pub struct Expected {
    /// `None` until the Package has been built. It is empty for a container function.
    content_hash: Option<String>,
    environment_generation: i64,
    /// The resourceVersion of each ConfigMap that was written.
    config_maps: BTreeMap<String, String>,
}

#[derive(Debug, PartialEq)]
enum State {
    /// The status speaks of earlier code or settings, or earlier pods still serve.
    Behind,
    Current,
    /// It is a failure once it has lasted this long.
    Troubled(Duration),
}

impl Expected {
    pub fn new(
        function: &Function,
        package: Option<&Package>,
        environment: Option<&Environment>,
        config_maps: BTreeMap<String, String>,
    ) -> Self {
        let is_current =
            |package: &&Package| package.is_ready() && function.inline_package().is_none_or(|it| it == package.spec);
        let content_hash = match function.package_name() {
            None => Some(String::new()),
            Some(_) => {
                package.filter(is_current).and_then(|package| Some(package.status.as_ref()?.content_hash.clone()))
            }
        };
        let environment_generation = environment.and_then(|it| it.metadata.generation).unwrap_or_default();
        Self { content_hash, environment_generation, config_maps }
    }

    pub fn is_met_by(&self, function: &Function) -> bool {
        self.state(function) == State::Current && loaded(function) == Some(true)
    }

    async fn wait_for_code(&mut self, cluster: &Cluster, function: &Function, patience: Duration) -> Result<()> {
        if self.content_hash.is_none() {
            let package = built_package(cluster, function, patience).await?;
            self.content_hash = Some(package.and_then(|package| package.status).unwrap_or_default().content_hash);
        }
        Ok(())
    }

    fn has_been_seen_by(&self, status: &FunctionStatus) -> bool {
        let number = |version: &String| version.parse::<u128>().ok();
        let is_seen = |(name, seen)| self.config_maps.get(name).is_none_or(|written| number(seen) >= number(written));
        status.observed_environment_generation >= self.environment_generation
            && status.observed_config_maps.iter().all(is_seen)
    }

    fn state(&self, function: &Function) -> State {
        let status = function.status.as_ref().filter(|status| self.has_been_seen_by(status));
        let Some((status, ready)) = status.zip(function.current_condition(READY)) else { return State::Behind };
        let is_about_this_code = Some(&status.content_hash) == self.content_hash.as_ref();
        if ready.status == "True" && is_about_this_code && status.pending_revision.is_empty() {
            return State::Current;
        }
        if ready.status != "False" || reasons::of(ready) == Some(InProgress::Loading) {
            return State::Behind;
        }
        let (of_pod, unresolved) = (reasons::of::<PodReason>(ready), reasons::of::<ReferenceReason>(ready));
        let has_failed = !status.failed_revision.is_empty() && of_pod != Some(PodReason::CodeUnavailable);
        // With no code resolved, only a Package that is still on its way is worth a long wait.
        let lacks_a_reference =
            status.content_hash.is_empty() && !unresolved.is_some_and(ReferenceReason::is_about_package);
        match (is_about_this_code, of_pod) {
            (true, _) if has_failed => State::Troubled(SETTLING),
            (true, Some(PodReason::CrashLoop | PodReason::ImagePullFailed)) => State::Troubled(RETRY_PATIENCE),
            (true, Some(reason)) if reason.is_lack_of_room() => State::Troubled(ROOM_PATIENCE),
            (true, _) if !unresolved.is_some_and(ReferenceReason::is_absent) => State::Troubled(OBSTACLE_PATIENCE),
            _ if lacks_a_reference => State::Troubled(REFERENCE_PATIENCE),
            _ => State::Behind,
        }
    }
}

/// `None` if the newest revision has never been tried.
pub fn loaded(function: &Function) -> Option<bool> {
    function.current_condition(LOADED).filter(|it| it.status != "Unknown").map(|it| it.status == "True")
}

/// `patience` is for the build, and then again for the pod.
pub async fn prove(cluster: &Cluster, function: &Function, mut expected: Expected, patience: Duration) -> Result<()> {
    expected.wait_for_code(cluster, function, patience).await?;
    tokio::select! {
        loaded = load(cluster, function, &expected) => loaded,
        failure = watch_for_failure(cluster, function, &expected) => failure,
        () = sleep(patience) => {
            let why = cluster.reread(function).await?.readiness();
            bail!("function '{}' did not load in {patience:.0?}. Ready: {why}", function.name_any())
        }
    }
}

/// A pod alone proves nothing, since it may hold the last good release. Only the status tells which one has loaded.
async fn load(cluster: &Cluster, function: &Function, expected: &Expected) -> Result<()> {
    let request = load_request()?;
    let (namespace, name) = (function.namespace().unwrap_or_default(), function.name_any());
    let (mut has_pod, mut asked_at) = (false, None::<Instant>);
    loop {
        let function = cluster.reread(function).await?;
        if has_pod && expected.is_met_by(&function) {
            return Ok(());
        }
        if expected.state(&function) != State::Behind && asked_at.is_none_or(|at| at.elapsed() >= SETTLING) {
            has_pod = gateway::call_once_known(cluster, &namespace, &name, &request).await?.status()
                == StatusCode::NO_CONTENT;
            asked_at = Some(Instant::now());
        }
        sleep(LOOK_INTERVAL).await;
    }
}

/// Returns only with an error.
async fn watch_for_failure(cluster: &Cluster, function: &Function, expected: &Expected) -> Result<()> {
    let mut last_untroubled = Instant::now();
    if loaded(function) == Some(false) && matches!(expected.state(function), State::Troubled(_)) {
        sleep(SECOND_CHANCE).await;
    }
    loop {
        let function = cluster.reread(function).await?;
        match expected.state(&function) {
            State::Troubled(patience) if last_untroubled.elapsed() >= patience => {
                bail!("function '{}' does not load: {}", function.name_any(), function.ready_message());
            }
            State::Troubled(_) => {}
            _ => last_untroubled = Instant::now(),
        }
        sleep(LOOK_INTERVAL).await;
    }
}

/// A version has no earlier release behind it, so any pod of it is proof.
pub async fn prove_version(cluster: &Cluster, namespace: &str, version: &str) -> Result<()> {
    let name = format!("{}:{version}", function_of_version(version).unwrap_or_default());
    if gateway::call_once_known(cluster, namespace, &name, &load_request()?).await?.status() == StatusCode::NO_CONTENT {
        return Ok(());
    }
    sleep(SETTLING).await;
    let why = cluster.get_as::<FunctionVersion>(namespace, version).await?.readiness();
    bail!("version '{version}' does not load. Ready: {why}")
}

fn load_request() -> Result<Request<Bytes>> {
    Ok(Request::get("/").header(headers::LOAD_ONLY, "1").body(Bytes::new())?)
}

/// Waits out a change that is on its way, so that a call made just after an update reaches the new code.
pub async fn catch_up(cluster: &Cluster, function: &Function) -> Result<()> {
    let has_served = function.status.as_ref().is_some_and(|status| !status.revision.is_empty());
    let mut expected = Expected::default();
    expected.wait_for_code(cluster, function, if has_served { ROLLOUT_PATIENCE } else { FIRST_BUILD_PATIENCE }).await?;
    let settled = poll(ROLLOUT_PATIENCE, async || {
        Ok((expected.state(&cluster.reread(function).await?) != State::Behind).then_some(()))
    });
    settled.await?.context("its latest change has not taken effect yet")
}

/// Fails if a call that has just been answered went to an earlier release than the newest.
pub async fn expect_newest(cluster: &Cluster, function: &Function) -> Result<()> {
    let known = poll(SETTLING, async || {
        let function = cluster.reread(function).await?;
        let is_ready = function.condition(READY).is_some_and(|ready| ready.status == "True");
        Ok((loaded(&function).is_some() || function.history().is_empty() || !is_ready).then_some(function))
    });
    if let Some(function) = known.await? {
        let has_trouble = function.condition(READY).is_some_and(|ready| ready.status == "False");
        ensure!(!has_trouble || loaded(&function) == Some(true), "{}", function.ready_message());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn function(generation: u8, ready: &str, reason: &str, mut status: Value) -> Function {
        status["conditions"] = json!([{"type": "Ready", "status": ready, "reason": reason, "observedGeneration": 2, "lastTransitionTime": "2026-01-05T09:00:00Z"}]);
        serde_json::from_value(json!({"metadata": {"generation": generation}, "spec": {}, "status": status})).unwrap()
    }

    #[test]
    fn only_a_status_about_the_new_code_counts() {
        let expected = Expected { content_hash: Some("new".into()), ..Expected::default() };
        let of = |generation, ready, reason, status| expected.state(&function(generation, ready, reason, status));
        assert_eq!(of(2, "True", "Available", json!({"contentHash": "new"})), State::Current);
        assert_eq!(of(3, "True", "Available", json!({"contentHash": "new"})), State::Behind);
        assert_eq!(of(2, "True", "Available", json!({"contentHash": "old"})), State::Behind);
        assert_eq!(of(2, "True", "Available", json!({"contentHash": "new", "pendingRevision": "b"})), State::Behind);
        assert_eq!(of(2, "False", "LoadFailed", json!({"contentHash": "old", "failedRevision": "a"})), State::Behind);
        assert_eq!(of(2, "False", "PackageNotReady", json!({})), State::Behind);
        let failed = json!({"contentHash": "new", "failedRevision": "b"});
        assert_eq!(of(2, "False", "LoadFailed", failed), State::Troubled(SETTLING));
        assert_eq!(of(2, "False", "SecretNotFound", json!({})), State::Troubled(REFERENCE_PATIENCE));
    }

    #[test]
    fn only_a_status_about_the_new_environment_and_config_maps_counts() {
        let config_maps = [("c".into(), "100".into())].into();
        let expected = Expected { content_hash: Some(String::new()), environment_generation: 4, config_maps };
        let of = |environment: u8, config_map: &str| {
            let status = json!({"observedEnvironmentGeneration": environment, "observedConfigMaps": {"c": config_map}});
            expected.state(&function(2, "True", "Available", status))
        };
        assert_eq!([of(4, "100"), of(3, "100"), of(4, "99")], [State::Current, State::Behind, State::Behind]);
    }
}
