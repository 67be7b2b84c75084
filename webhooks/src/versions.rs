//! Keeps a version that is in use from being deleted.

use crate::{Decision, Lookup, Request, decision::abridged};

pub(crate) async fn guard_deletion(request: &Request, lookup: &impl Lookup, decision: &mut Decision) {
    let (namespace, version) = (&request.namespace, &request.old_object);
    let text = |pointer| version.pointer(pointer).and_then(|value| value.as_str()).unwrap_or_default();
    let name = text("/metadata/name");
    if lookup.is_terminating(namespace) {
        return;
    }
    // The garbage collector deletes the versions of a Function that has gone, even if one of its name is back.
    if let Ok(function) = lookup.current_function(namespace, text("/spec/functionName")).await {
        let owner = text("/metadata/ownerReferences/0/uid");
        let is_its_function = |uid: Option<&str>| owner.is_empty() || uid == Some(owner);
        if !function
            .is_some_and(|it| it.metadata.deletion_timestamp.is_none() && is_its_function(it.metadata.uid.as_deref()))
        {
            return;
        }
    }
    let users = lookup.version_users(namespace, name).await;
    if users.is_empty() {
        return;
    }
    let users = match lookup.is_caller_known() {
        true => abridged(users.iter().map(|user| format!("{} {}", user.kind, user.name))).join(", "),
        false => "an alias, a trigger or a canary".to_owned(),
    };
    decision.deny("metadata.name", format!("FunctionVersion {name} is used by {users}; move or delete those first"));
}
