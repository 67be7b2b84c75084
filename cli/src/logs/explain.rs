//! Says why a search of a function's log has found nothing.

use std::time::Duration;

use fissile_crds::Function;
use fissile_wire::state::history::CallRecord;
use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use super::LogQuery;
use crate::gateway::history::{self, CallQuery};
use crate::session::Session;
use crate::table::printable;

/// `retention` is unknown if stored logs could not be read.
pub async fn absence(session: &Session, function: &Function, query: &LogQuery, retention: Option<Duration>) -> String {
    let name = function.name_any();
    let kept = retention.and_then(|time| SignedDuration::try_from(time).ok());
    let kept = kept.map(|time| format!("; logs are kept for {time:#}")).unwrap_or_default();
    let since = query.since.map(|since| format!(" since {since:.0}")).unwrap_or_default();
    let Some(id) = &query.request_id else {
        let whose = match (&query.pod, &query.version) {
            (Some(pod), _) => format!("pod {pod}, if it is one of function '{name}',"),
            (None, Some(version)) => format!("version '{version}'"),
            (None, None) => format!("function '{name}'"),
        };
        return format!("{whose} has printed nothing{since}{kept}");
    };
    let of_id = CallQuery { request_id: Some(id.clone()), ..CallQuery::default() };
    let calls = history::calls(session, &of_id).await.map(|found| found.calls);
    let why = match calls.as_deref() {
        Ok([]) => format!(", and no call with that id is recorded in namespace {}{kept}", session.namespace),
        Ok(calls) => of_call(calls.iter().find(|call| call.function == name).unwrap_or(&calls[0]), &name),
        Err(_) => kept,
    };
    printable(&format!("no line of function '{name}'{since} holds the request id {id}{why}"))
}

fn of_call(call: &CallRecord, function: &str) -> String {
    if call.function != function {
        return format!("; that call went to function '{}'", call.function);
    }
    let at = Timestamp::from_millisecond(call.at_ms).unwrap_or_default();
    let outcome = call.cause.clone().unwrap_or_else(|| format!("the function answered {}", call.status));
    format!(
        ". The call came at {at}: {outcome}. It printed nothing, or its runtime does not put the id on its lines, \
         in which case --since {at} shows them"
    )
}
