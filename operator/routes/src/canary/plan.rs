//! What a canary does next. The trigger's weights, or its alias's status, are the record of how far it has come.

use std::time::Duration;

use fissile_context::Counts;
use fissile_crds::{
    CanaryConfig, CanaryConfigStatus, FunctionAlias, HttpTrigger, Validate, Verdict,
    canary_status::{ABORTED, FAILED, PENDING, SUCCEEDED},
    conditions, duration,
    reasons::{ReferenceReason, VERSION_FAILED, VERSION_NOT_READY},
};
use k8s_openapi::jiff::Timestamp;
use strum::{EnumString, IntoStaticStr};
use tokio::time::Instant;

use super::alias;

/// Routers report once a second.
const SHORTEST_STEP: Duration = Duration::from_secs(1);

/// The reasons of `Ready` that record how far a canary has come. The name of a variant is the reason.
#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr)]
enum Stage {
    Progressing,
    /// A decision to turn back is written before the weights, so that a stop between the two cannot make a failed
    /// canary look like a fresh one.
    RollingBack,
    Aborting,
    Succeeded,
    RolledBack,
    Aborted,
    Stopped,
}

impl Stage {
    /// `None` for the reasons of a canary that is blocked.
    fn of(reason: &str) -> Option<Self> {
        reason.parse().ok()
    }

    fn is_final(self) -> bool {
        match self {
            Self::Progressing | Self::RollingBack | Self::Aborting => false,
            Self::Succeeded | Self::RolledBack | Self::Aborted | Self::Stopped => true,
        }
    }
}

pub(super) struct Observed<'a> {
    pub trigger: Option<&'a HttpTrigger>,
    /// The alias that the trigger calls. The two functions are then versions.
    pub alias: Option<&'a FunctionAlias>,
    /// Its UID.
    pub new_function: Option<String>,
    pub has_old_function: bool,
    /// The name of a canary that has the trigger first.
    pub rival: Option<String>,
    /// The new function's calls through the trigger, since this process started.
    pub counts: Counts,
    /// When the oldest of them began that has no answer yet.
    pub open_since: Option<Instant>,
    pub window: Option<Window>,
}

/// The calls by which the current weight will be judged.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Window {
    ends: Instant,
    counted_from: Counts,
    setup: Setup,
    /// The total of errors at its end, if it then had to wait for calls that were still open.
    errors_at_end: Option<u64>,
    is_repeat: bool,
}

impl Window {
    pub fn next_look(&self, now: Instant) -> Duration {
        if now < self.ends { self.ends - now } else { SHORTEST_STEP }
    }
}

/// If any of this changes, the calls so far say nothing.
#[derive(Clone, Debug, PartialEq)]
struct Setup {
    uids: [Option<String>; 3],
    generation: Option<i64>,
    weight: i32,
}

#[derive(Debug)]
pub(super) struct Plan {
    /// The new function's percentage, to write into the trigger.
    pub set_weight: Option<i32>,
    pub status: CanaryConfigStatus,
    pub window: Option<Window>,
}

struct Step {
    phase: &'static str,
    verdict: Verdict,
    set_weight: Option<i32>,
    window: Option<Window>,
}

impl Step {
    fn rest(phase: &'static str, verdict: Verdict) -> Self {
        Self { phase, verdict, set_weight: None, window: None }
    }

    fn blocked(reason: impl Into<&'static str>, message: String) -> Self {
        Self::rest(PENDING, Verdict::no(reason, message))
    }
}

pub(super) fn wants_trigger(canary: &CanaryConfig) -> bool {
    canary.ending().is_none() && canary.validate().is_empty()
}

pub(super) fn plan(canary: &CanaryConfig, seen: &Observed, now: Instant, time: Timestamp) -> Plan {
    let mut status = canary.status.clone().unwrap_or_default();
    let step = match canary.ending() {
        Some(_) if is_reported(&status) => return Plan { set_weight: None, status, window: None },
        Some(SUCCEEDED) => Step::rest(SUCCEEDED, succeeded(canary)),
        Some(phase) => Step::rest(
            phase,
            Verdict::no(Stage::Stopped, format!("status.status was set to {phase}; edit the spec to start again")),
        ),
        None => step(canary, seen, now),
    };
    let generation = canary.metadata.generation;
    let is_moving = Stage::of(step.verdict.reason).is_some_and(|stage| !stage.is_final());
    conditions::set(&mut status.conditions, conditions::READY, &step.verdict, generation, time);
    conditions::set(
        &mut status.conditions,
        conditions::PROGRESSING,
        &Verdict { holds: is_moving, ..step.verdict },
        generation,
        time,
    );
    status.status = step.phase.into();
    status.observed_generation = generation.unwrap_or_default();
    status.weight = seen.trigger.and_then(|trigger| weight(canary, trigger, seen.alias).ok());
    Plan { set_weight: step.set_weight, status, window: step.window }
}

/// Whether the conditions already tell of an ending.
fn is_reported(status: &CanaryConfigStatus) -> bool {
    let ready = conditions::find(&status.conditions, conditions::READY);
    ready.and_then(|ready| Stage::of(&ready.reason)).is_some_and(Stage::is_final)
}

fn step(canary: &CanaryConfig, seen: &Observed, now: Instant) -> Step {
    if let Some(invalid) = Verdict::from_problems(&canary.validate()) {
        return Step::rest(PENDING, invalid);
    }
    let (name, new, old) = (&canary.spec.trigger, &canary.spec.newfunction, &canary.spec.oldfunction);
    let Some(trigger) = seen.trigger else {
        return Step::blocked(
            "TriggerNotFound",
            format!("spec.trigger: HTTPTrigger {name} does not exist; create it, or correct the name"),
        );
    };
    let last = canary.status.as_ref().and_then(|status| conditions::find(&status.conditions, conditions::READY));
    let last = last.filter(|last| last.observed_generation == canary.metadata.generation);
    let had_weight = last.is_some() && canary.status.as_ref().is_some_and(|status| status.weight > Some(0));
    let last = last.and_then(|last| Some((Stage::of(&last.reason)?, &last.message)));
    if had_weight && seen.alias.is_some_and(|alias| alias::own_move(canary, alias).is_none()) {
        let message = "the alias was edited or rolled back during the rollout, and follows its own spec again";
        return Step::rest(ABORTED, Verdict::no(Stage::Aborted, message));
    }
    let weight = match weight(canary, trigger, seen.alias) {
        Ok(weight) => weight,
        Err(why) => return Step::rest(PENDING, why),
    };
    let kind = if seen.alias.is_some() { "FunctionVersion" } else { "Function" };
    let missing = |name| {
        Step::blocked(
            ReferenceReason::FunctionNotFound,
            format!("{kind} {name} does not exist; create it, or correct the name"),
        )
    };
    let trouble = seen.alias.and_then(|alias| alias::trouble(canary, alias));
    match last {
        Some((Stage::RollingBack, why)) => {
            turn_back(weight, Verdict::no(Stage::RollingBack, why), FAILED, Stage::RolledBack)
        }
        Some((Stage::Aborting, why)) => turn_back(weight, Verdict::no(Stage::Aborting, why), ABORTED, Stage::Aborted),
        _ if weight == 100 && seen.new_function.is_some() => Step::rest(SUCCEEDED, succeeded(canary)),
        _ if !seen.has_old_function => missing(old),
        // A route that gives weight to a missing function is not served at all.
        Some((Stage::Progressing, _)) if seen.new_function.is_none() => {
            Step::blocked(Stage::Aborting, format!("{kind} {new} was deleted, so all calls go back to {old}"))
        }
        _ if seen.new_function.is_none() => missing(new),
        _ if let Some(why) = trouble => match why.reason == VERSION_FAILED {
            true => Step::blocked(Stage::RollingBack, why.message.clone()),
            false => Step::blocked(VERSION_NOT_READY, why.message.clone()),
        },
        _ => match &seen.rival {
            Some(rival) => Step::blocked(
                "TriggerBusy",
                format!("CanaryConfig {rival} is moving HTTPTrigger {name}; wait for it, or delete it"),
            ),
            None => judge(canary, trigger, weight, seen, now),
        },
    }
}

fn turn_back(weight: i32, decision: Verdict, ending: &'static str, stage: Stage) -> Step {
    match weight {
        0 => Step::rest(ending, Verdict::no(stage, decision.message)),
        _ => Step { set_weight: Some(0), ..Step::rest(PENDING, decision) },
    }
}

fn judge(canary: &CanaryConfig, trigger: &HttpTrigger, weight: i32, seen: &Observed, now: Instant) -> Step {
    let spec = &canary.spec;
    let message = format!(
        "{} has {weight}% of the calls, and gains more after each {} in which they succeed",
        spec.newfunction, spec.duration
    );
    let stepping = Step::rest(PENDING, Verdict::yes(Stage::Progressing, message));
    let uids = [canary.metadata.uid.clone(), trigger.metadata.uid.clone(), seen.new_function.clone()];
    let setup = Setup { uids, generation: canary.metadata.generation, weight };
    let ends = now + duration::parse(&spec.duration).unwrap_or_default().max(SHORTEST_STEP);
    let fresh = Window { ends, counted_from: seen.counts, setup, errors_at_end: None, is_repeat: false };
    let Some(window) = seen.window.clone().filter(|window| window.setup == fresh.setup) else {
        return Step { window: Some(fresh), ..stepping };
    };
    if now < window.ends {
        return Step { window: Some(window), ..stepping };
    }
    let calls = seen.counts.calls.saturating_sub(window.counted_from.calls);
    let errors = seen.counts.errors.saturating_sub(window.counted_from.errors);
    match errors.saturating_mul(100).checked_div(calls).filter(|_| weight > 0) {
        None if weight > 0 => Step { window: Some(Window { ends, ..window }), ..stepping },
        Some(percent) if percent > spec.failurethreshold.unsigned_abs().into() => Step::blocked(
            Stage::RollingBack,
            format!(
                "{errors} of {calls} calls to {} failed ({percent}%, over the threshold of {}%), so all calls go back to {}; \
                 fix the function, then edit this spec or create it again",
                spec.newfunction, spec.failurethreshold, spec.oldfunction
            ),
        ),
        // A call that hangs has not failed yet.
        _ if weight > 0 && seen.open_since.is_some_and(|began| began < window.ends) => {
            let errors_at_end = window.errors_at_end.or(Some(seen.counts.errors));
            Step { window: Some(Window { errors_at_end, ..window }), ..stepping }
        }
        // Late failures were outnumbered by the calls that succeeded meanwhile. Now they come at their true rate.
        _ if !window.is_repeat && window.errors_at_end.is_some_and(|errors| seen.counts.errors > errors) => {
            Step { window: Some(Window { is_repeat: true, ..fresh }), ..stepping }
        }
        _ => Step { set_weight: Some((weight + spec.weightincrement).min(100)), ..stepping },
    }
}

fn succeeded(canary: &CanaryConfig) -> Verdict {
    Verdict::yes(Stage::Succeeded, format!("{} has all the calls", canary.spec.newfunction))
}

/// The new function's share in percent: 0 and 100 only when exactly so.
fn weight(canary: &CanaryConfig, trigger: &HttpTrigger, alias: Option<&FunctionAlias>) -> Result<i32, Verdict> {
    let (spec, called) = (&canary.spec, &trigger.spec.functionref);
    match alias {
        Some(alias) => alias::weight(canary, alias),
        None if !called.alias.is_empty() => {
            let message = format!("Function {} has no alias {}; create it", called.name, called.alias);
            Err(Verdict::no("AliasNotFound", message))
        }
        None => weight_in_trigger(canary, trigger).ok_or_else(|| {
            let message = format!(
                "HTTPTrigger {} must call an alias, or use function-weights and give weight only to {} and {}; edit it",
                spec.trigger, spec.oldfunction, spec.newfunction
            );
            Verdict::no("TriggerNotWeighted", message)
        }),
    }
}

/// `None` unless the trigger is split between the two functions.
fn weight_in_trigger(canary: &CanaryConfig, trigger: &HttpTrigger) -> Option<i32> {
    let reference = &trigger.spec.functionref;
    let (mut new, mut old) = (0_u64, 0_u64);
    for (name, weight) in reference.targets() {
        match name {
            _ if name == canary.spec.newfunction => new = weight.into(),
            _ if name == canary.spec.oldfunction => old = weight.into(),
            _ => return None,
        }
    }
    let percent = (new * 100).checked_div(new + old)?.max(new.min(1));
    i32::try_from(percent).ok().filter(|_| reference.is_weighted())
}

#[cfg(test)]
mod tests;
