//! Status conditions, set so that an unchanged verdict changes nothing.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;

use crate::{Problem, reasons::INVALID_SPEC};

pub const READY: &str = "Ready";
/// Present, and false, while the spec has fields that are stored but not served.
pub const FULLY_SUPPORTED: &str = "FullySupported";
pub const BUILD_SUCCEEDED: &str = "BuildSucceeded";
pub const PACKAGE_READY: &str = "PackageReady";
/// Whether the newest revision of a Function has loaded, has failed to, or has never been tried.
pub const LOADED: &str = "Loaded";
/// Present on an `infinite` Environment: whether its functions are kept from each other.
pub const ISOLATED: &str = "Isolated";
pub const PROVISIONED: &str = "Provisioned";
pub const RESOLVED: &str = "Resolved";
pub const ENV_DRIFT: &str = "EnvDrift";
pub const ROUTE_ADMITTED: &str = "RouteAdmitted";
/// Present while an HTTPTrigger asks for an Ingress or an HTTPRoute.
pub const PUBLISHED: &str = "Published";
pub const SCHEDULED: &str = "Scheduled";
pub const SUBSCRIBED: &str = "Subscribed";
pub const BINDING_READY: &str = "BindingReady";
pub const PROGRESSING: &str = "Progressing";

/// Messages quote runtimes and users, and must not swell an object.
const MESSAGE_LIMIT: usize = 4096;

/// What a condition says, without its type and times.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub holds: bool,
    /// One word in CamelCase.
    pub reason: &'static str,
    pub message: String,
}

impl Verdict {
    pub fn yes(reason: impl Into<&'static str>, message: impl Into<String>) -> Self {
        Self { holds: true, reason: reason.into(), message: message.into() }
    }

    pub fn no(reason: impl Into<&'static str>, message: impl Into<String>) -> Self {
        Self { holds: false, reason: reason.into(), message: message.into() }
    }

    /// `InvalidSpec` with every problem, or `None` if there is none.
    pub fn from_problems(problems: &[Problem]) -> Option<Self> {
        (!problems.is_empty()).then(|| Self::no(INVALID_SPEC, Problem::join(problems)))
    }
}

pub fn find<'a>(conditions: &'a [Condition], kind: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == kind)
}

/// Adds or replaces a condition. Its transition time moves only if it flips.
pub fn set(conditions: &mut Vec<Condition>, kind: &str, verdict: &Verdict, generation: Option<i64>, now: Timestamp) {
    put(conditions, kind, if verdict.holds { "True" } else { "False" }, verdict, generation, now);
}

/// As [`set`], where it is not known whether the verdict holds.
pub fn set_unknown(
    conditions: &mut Vec<Condition>,
    kind: &str,
    why: &Verdict,
    generation: Option<i64>,
    now: Timestamp,
) {
    put(conditions, kind, "Unknown", why, generation, now);
}

fn put(
    conditions: &mut Vec<Condition>,
    kind: &str,
    status: &str,
    verdict: &Verdict,
    generation: Option<i64>,
    now: Timestamp,
) {
    let mut new = Condition {
        type_: kind.to_owned(),
        status: status.to_owned(),
        reason: verdict.reason.to_owned(),
        message: verdict.message[..verdict.message.floor_char_boundary(MESSAGE_LIMIT)].to_owned(),
        observed_generation: generation,
        last_transition_time: time(now),
    };
    match conditions.iter_mut().find(|condition| condition.type_ == kind) {
        Some(old) => {
            if old.status == new.status {
                new.last_transition_time = old.last_transition_time.clone();
            }
            *old = new;
        }
        None => conditions.push(new),
    }
}

/// [`set`], or [`remove`] if there is no verdict.
pub fn set_or_remove(
    conditions: &mut Vec<Condition>,
    kind: &str,
    verdict: Option<&Verdict>,
    generation: Option<i64>,
    now: Timestamp,
) {
    match verdict {
        Some(verdict) => set(conditions, kind, verdict, generation, now),
        None => remove(conditions, kind),
    }
}

pub fn remove(conditions: &mut Vec<Condition>, kind: &str) {
    conditions.retain(|condition| condition.type_ != kind);
}

/// Names the result of [`Validate::unsupported`](crate::Validate::unsupported) in [`FULLY_SUPPORTED`].
pub fn set_unsupported(conditions: &mut Vec<Condition>, fields: &[Problem], generation: Option<i64>, now: Timestamp) {
    if fields.is_empty() {
        remove(conditions, FULLY_SUPPORTED);
    } else {
        set(conditions, FULLY_SUPPORTED, &Verdict::no("UnsupportedFields", Problem::join(fields)), generation, now);
    }
}

/// In whole seconds, as the API server stores it, so that a status equals itself once it is read back.
pub fn time(instant: Timestamp) -> Time {
    Time(Timestamp::from_second(instant.as_second()).unwrap_or(instant))
}
