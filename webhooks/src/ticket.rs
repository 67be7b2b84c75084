//! A LogTicket opens the stored logs of a namespace, so its author must be able to read the live ones.

use crate::{Decision, Lookup, Request, WatchedResource};

/// Any doubt denies: the gateway cannot repeat this check.
pub(crate) async fn authorize(request: &Request, lookup: &impl Lookup, decision: &mut Decision) {
    let (user, namespace) = (&request.user_info, &request.namespace);
    let logs = WatchedResource { group: String::new(), plural: "pods/log".into() };
    match lookup.is_allowed(user, "get", &logs, namespace).await {
        Ok(true) => {}
        Ok(false) => {
            let user = user.username.as_deref().unwrap_or_default();
            let message =
                format!("{user} may not read the logs of pods in namespace {namespace}; ask for get on pods/log");
            decision.forbidden = true;
            decision.deny("metadata.namespace", message);
        }
        Err(cause) => {
            decision.deny("metadata.namespace", format!("cannot tell whether you may read logs: {cause}; try again"))
        }
    }
}
