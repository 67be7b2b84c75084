//! Decides where an alias leads.
//!
//! ```text
//!  spec, or a canary --> wanted --> status.pendingVersions --(loaded)--> status.resolvedVersion --> routers
//! ```
//!
//! Whatever goes wrong on the way, the alias keeps the versions that it serves.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use fissile_crds::{
    AliasCanary, AliasTarget, Environment, FunctionAlias, FunctionAliasStatus, FunctionVersion, Object, Split,
    Validate, Verdict,
    conditions::{self, ENV_DRIFT, READY, RESOLVED},
    reasons::{self, INVALID_SPEC, InProgress, PodReason, ReferenceReason, VERSION_FAILED, VERSION_NOT_READY},
};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

const HISTORY_LIMIT: usize = 10;
/// A move waits this long for as many new pods as the calls have now, and then goes with what it has.
const PATIENCE: Duration = Duration::from_secs(10);
/// The troubles of a version's pod that waiting will not fix.
const LASTING_REASONS: [PodReason; 4] =
    [PodReason::CrashLoop, PodReason::ImagePullFailed, PodReason::LoadFailed, PodReason::LoadTimedOut];

pub(super) struct Seen<'a> {
    pub has_function: bool,
    /// The function's, oldest first.
    pub versions: &'a [Arc<FunctionVersion>],
    /// The namespace's.
    pub environments: &'a [Arc<Environment>],
    /// Whether the CanaryConfig that the status names is still at work.
    pub is_canary_running: bool,
}

impl Seen<'_> {
    fn version(&self, name: &str) -> Option<&FunctionVersion> {
        self.versions.iter().map(Arc::as_ref).find(|version| version.metadata.name.as_deref() == Some(name))
    }

    fn pods(&self, name: &str) -> u32 {
        self.version(name).and_then(|version| version.status.as_ref()).map_or(0, |status| status.pods)
    }
}

pub(super) struct Plan {
    pub status: FunctionAliasStatus,
    pub look_again: Option<Duration>,
}

pub(super) fn plan(alias: &FunctionAlias, seen: &Seen<'_>, now: Timestamp) -> Plan {
    let mut status = alias.status.clone().unwrap_or_default();
    status.canary = canary(alias, seen);
    status.pending_versions.clear();
    let patience_left = patience_left(alias, now);
    let resolved = match wanted(alias, status.canary.as_ref(), seen) {
        Err(why) => why,
        Ok(wanted) => {
            let arrivals = arrivals(alias.served(), &wanted, seen);
            let is_enough = |pods, asked| pods >= asked || pods > 0 && patience_left.is_zero();
            match arrivals.iter().find(|(name, asked)| !is_enough(seen.pods(name), **asked)) {
                Some((late, _)) => {
                    let why = why_not_loaded(late, seen);
                    status.pending_versions = arrivals;
                    why
                }
                None => switch(&mut status, &wanted, seen, now),
            }
        }
    };

    if !status.pending_versions.is_empty() && !is_loading(alias) {
        // Its time is the start of the load, and not that of an earlier wait for the version.
        conditions::remove(&mut status.conditions, RESOLVED);
    }
    let generation = alias.metadata.generation;
    let (ready, drift) = (ready(alias, &resolved, &status, seen), drift(&status, seen));
    conditions::set(&mut status.conditions, READY, &ready, generation, now);
    conditions::set(&mut status.conditions, RESOLVED, &resolved, generation, now);
    conditions::set_or_remove(&mut status.conditions, ENV_DRIFT, drift.as_ref(), generation, now);
    status.observed_generation = generation.unwrap_or_default();
    let is_waiting = !status.pending_versions.is_empty() && !patience_left.is_zero();
    Plan { status, look_again: is_waiting.then_some(patience_left) }
}

/// A canary that is deleted or stopped half way leaves no split behind, since no spec would show it.
fn canary(alias: &FunctionAlias, seen: &Seen<'_>) -> Option<AliasCanary> {
    let mut canary = alias.canary()?.clone();
    if !seen.is_canary_running && canary.weight < 100 {
        canary.weight = 0;
    }
    let is_over = !seen.is_canary_running && canary.split().primary == alias.spec.version;
    (!is_over).then_some(canary)
}

fn wanted(alias: &FunctionAlias, canary: Option<&AliasCanary>, seen: &Seen<'_>) -> Result<Split, Verdict> {
    Verdict::from_problems(&alias.validate()).map_or(Ok(()), Err)?;
    let spec = &alias.spec;
    let split = match canary {
        Some(canary) => canary.split(),
        None if spec.package_digest.is_empty() => Split::new(&spec.version, &spec.secondary_version, spec.weight),
        None => {
            let newest = seen.versions.iter().rfind(|version| version.spec.package_digest == spec.package_digest);
            let unmatched = || {
                let message = format!("no version of {} has this packageDigest; publish that code", spec.function_name);
                Verdict::no("DigestUnmatched", message)
            };
            Split::new(&newest.ok_or_else(unmatched)?.name_any(), &spec.secondary_version, spec.weight)
        }
    };
    let mut names = [split.primary.as_str()].into_iter().chain(split.shares().map(|(name, _)| name));
    if let Some(missing) = names.find(|name| seen.version(name).is_none()) {
        let kept = alias.served().map(|served| format!(". Calls still go to {}", served.primary)).unwrap_or_default();
        let message = format!("FunctionVersion {missing} does not exist; publish it, or correct the name{kept}");
        return Err(Verdict::no("VersionNotFound", message));
    }
    drop(names);
    Ok(split)
}

/// The versions that would get their first calls, each with its share of the pods that serve now.
/// A new alias has no caller to protect, and so starts no pod.
fn arrivals(served: Option<Split>, wanted: &Split, seen: &Seen<'_>) -> BTreeMap<String, u32> {
    let Some(served) = served else { return BTreeMap::new() };
    let pods: u32 = served.shares().map(|(name, _)| seen.pods(name)).sum();
    let new = wanted.shares().filter(|(name, _)| served.share_of(name) == 0);
    new.map(|(name, share)| (name.to_owned(), pods.saturating_mul(share).div_ceil(100).max(1))).collect()
}

fn is_loading(alias: &FunctionAlias) -> bool {
    alias.status.as_ref().is_some_and(|status| !status.pending_versions.is_empty())
}

fn patience_left(alias: &FunctionAlias, now: Timestamp) -> Duration {
    let unresolved = conditions::find(alias.conditions(), RESOLVED).filter(|_| is_loading(alias));
    let waited = unresolved.and_then(|it| now.duration_since(it.last_transition_time.0).try_into().ok());
    PATIENCE.saturating_sub(waited.unwrap_or_default())
}

fn why_not_loaded(version: &str, seen: &Seen<'_>) -> Verdict {
    match trouble(version, seen) {
        Some(why) => Verdict { message: format!("the alias has not moved, because {}", why.message), ..why },
        None => Verdict::no(InProgress::Loading, format!("{version} is being loaded, and gets calls after that")),
    }
}

fn trouble(version: &str, seen: &Seen<'_>) -> Option<Verdict> {
    let ready = conditions::find(seen.version(version)?.conditions(), READY)?;
    let is_lasting = ready.reason == INVALID_SPEC || reasons::of(ready).is_some_and(|it| LASTING_REASONS.contains(&it));
    let reason = if is_lasting { VERSION_FAILED } else { VERSION_NOT_READY };
    reasons::is_trouble(ready).then(|| Verdict::no(reason, format!("{version} is not Ready: {}", ready.message)))
}

fn switch(status: &mut FunctionAliasStatus, wanted: &Split, seen: &Seen<'_>, now: Timestamp) -> Verdict {
    let former = std::mem::replace(&mut status.resolved_version, wanted.primary.clone());
    if !former.is_empty() && former != wanted.primary {
        let package_digest = seen.version(&former).map(|it| it.spec.package_digest.clone()).unwrap_or_default();
        status.history.push(AliasTarget { version: former, package_digest, switched_at: Some(conditions::time(now)) });
        status.history.drain(..status.history.len().saturating_sub(HISTORY_LIMIT));
    }
    status.secondary_version = wanted.secondary.as_ref().map(|(name, _)| name.clone()).unwrap_or_default();
    status.weight = wanted.secondary.as_ref().map(|(_, share)| 100 - share.cast_signed());

    let shares: Vec<_> = wanted.shares().map(|(name, share)| format!("{name} gets {share}%")).collect();
    let cause = status.canary.as_ref().map(|canary| format!(", as CanaryConfig {} has set it", canary.name));
    Verdict::yes("Resolved", format!("{} of the calls{}", shares.join(" and "), cause.unwrap_or_default()))
}

fn ready(alias: &FunctionAlias, resolved: &Verdict, status: &FunctionAliasStatus, seen: &Seen<'_>) -> Verdict {
    if !seen.has_function {
        let function = &alias.spec.function_name;
        let message = format!("Function {function} does not exist in this namespace; create it, or correct the name");
        return Verdict::no(ReferenceReason::FunctionNotFound, message);
    }
    let mut served = [&status.resolved_version, &status.secondary_version].into_iter();
    served.find_map(|name| trouble(name, seen)).filter(|_| resolved.holds).unwrap_or_else(|| resolved.clone())
}

fn drift(status: &FunctionAliasStatus, seen: &Seen<'_>) -> Option<Verdict> {
    let version = seen.version(&status.resolved_version)?;
    let function = version.function();
    let environment = seen.environments.iter().find(|it| it.metadata.name.as_deref() == function.environment_name());
    Some(match version.has_drifted(environment.map(Arc::as_ref))? {
        true => Verdict::yes("EnvGenerationDrift", "the Environment has changed since; publish again to follow it"),
        false => Verdict::no("EnvCurrent", "the Environment is as it was when the version was published"),
    })
}
