//! The Event of something that has gone wrong in a function's pod.

use std::{sync::Arc, time::Duration};

use fissile_context::Context;
use fissile_controller::{Key, NOTE_LIMIT, head, tail};
use fissile_mask::Mask;
use fissile_pods::SecretSources;

use crate::{
    logs::kubelet::{self, Reading},
    obstacle::{Obstacle, PodReason},
    pod_view::PodView,
};

const MASK_DEADLINE: Duration = Duration::from_secs(10);
const LOG_HEADING: &str = "\nIts log ends with:\n";

#[derive(Debug, PartialEq)]
pub struct Incident {
    pub function: Key,
    pub cause: Obstacle,
    pub evidence: Evidence,
    /// The values that were loaded into the pod, and the Secrets that its spec names.
    pub loaded: Mask,
    pub secrets: SecretSources,
}

/// The log that explains an incident.
#[derive(Debug, PartialEq)]
pub enum Evidence {
    None,
    LogOf(Arc<PodView>),
    Lines(String),
}

pub async fn record(context: Arc<Context>, incident: Incident) {
    let Incident { function, cause, evidence, loaded, secrets } = incident;
    let reason: &str = cause.reason.into();
    let read_log = async {
        let pod = match evidence {
            Evidence::Lines(lines) => return Some(lines),
            // A shared pod's log may hold the Secrets of other functions, which this mask does not know.
            Evidence::LogOf(pod) if !pod.shared => pod,
            Evidence::LogOf(_) | Evidence::None => return None,
        };
        let has_restarted =
            cause.reason != PodReason::CallTimedOut && pod.runtime.runs && pod.runtime.previous_id.is_some();
        Some(
            kubelet::end_of(&context.cluster, &pod, if has_restarted { Reading::Previous } else { Reading::Current })
                .await,
        )
    };
    let mask = tokio::time::timeout(MASK_DEADLINE, context.mask(&secrets, &function.namespace));
    let (log, Ok(Ok(mask))) = tokio::join!(read_log, mask) else {
        return tracing::warn!(%function, reason, "an Event is left out, since its Secrets could not be read to mask them");
    };
    let masked = |text: &str| mask.apply(&loaded.apply(text));
    if let Some(function) = context.caches.functions.get(&function) {
        let note = note(&masked(&cause.message), &masked(&log.unwrap_or_default()));
        context.cluster.events.warning(&*function, reason, &note);
    }
}

/// Both are masked already, since a cut could leave a part of a value that the mask would miss.
fn note(message: &str, log: &str) -> String {
    if log.is_empty() {
        return message.into();
    }
    let message = head(message, NOTE_LIMIT / 3);
    format!("{message}{LOG_HEADING}{}", tail(log, NOTE_LIMIT - message.len() - LOG_HEADING.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_line_of_a_long_log_fits_into_the_event() {
        let note = note(&"m".repeat(2000), &format!("{}KeyError", "é".repeat(2000)));
        assert!(note.len() <= NOTE_LIMIT && note.starts_with('m') && note.ends_with("KeyError"), "{note}");
    }
}
