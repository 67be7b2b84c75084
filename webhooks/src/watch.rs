//! A watch sends whole objects to a function, so its author must be able to read them already.

use fissile_crds::KubernetesWatchTrigger;

use crate::{Decision, Lookup, LookupError, Request, WatchedResource};

/// Any doubt denies: no controller can repeat this check.
pub(crate) async fn authorize(
    trigger: &KubernetesWatchTrigger,
    request: &Request,
    lookup: &impl Lookup,
    decision: &mut Decision,
) {
    match refusal(&trigger.spec.r#type, request, lookup).await {
        Ok(None) => {}
        Ok(Some(message)) => {
            decision.forbidden = true;
            decision.deny("spec.type", message);
        }
        Err(cause) => {
            decision.deny("spec.type", format!("cannot tell whether you may read this kind: {cause}; try again"))
        }
    }
}

async fn refusal(kind: &str, request: &Request, lookup: &impl Lookup) -> Result<Option<String>, LookupError> {
    let known = lookup.watched_resource(kind).await?;
    let resource = known.clone().unwrap_or_else(|| whatever_it_becomes(kind));
    let (user, namespace) = (request.user_info.username.as_deref().unwrap_or_default(), &request.namespace);
    for verb in ["list", "watch"] {
        if lookup.is_allowed(&request.user_info, verb, &resource, namespace).await? {
            continue;
        }
        return Ok(Some(match known {
            Some(WatchedResource { group, plural }) => {
                let name = if group.is_empty() { plural } else { format!("{plural}.{group}") };
                format!(
                    "{user} may not {verb} {name} in namespace {namespace}, so may not have them sent to a function; ask for list and watch on them"
                )
            }
            None => format!(
                "the cluster knows no kind {kind:?}, so {user} cannot be shown to have the right to read it; correct the name, or install the kind first"
            ),
        }));
    }
    Ok(None)
}

/// The watch starts by itself once an unknown kind is installed. The name may then turn out to be
/// any resource's, and any group's unless it gives one.
fn whatever_it_becomes(kind: &str) -> WatchedResource {
    let group = kind.split_once('.').map_or("*", |(_, group)| group);
    WatchedResource { group: group.to_ascii_lowercase(), plural: "*".into() }
}
