//! Accounts that functions may not have, and credentials that not every router would check.

use fissile_crds::{Environment, Function, HttpTrigger, labels};

use crate::{Decision, Lookup};

/// An account that an object gives its pods, and the field that names it.
pub(crate) type Account<'a> = Option<(&'static str, &'a str)>;

pub(crate) fn of_environment(environment: &Environment) -> Account<'_> {
    environment.service_account().map(|name| ("spec.runtime.podspec.serviceAccountName", name))
}

pub(crate) fn of_function(function: &Function) -> Account<'_> {
    match function.spec.service_account_name.as_str() {
        "" => Some("spec.podspec.serviceAccountName").zip(function.service_account()),
        name => Some(("spec.serviceAccountName", name)),
    }
}

pub(crate) async fn check_account(
    (account, earlier): (Account<'_>, Account<'_>),
    namespace: &str,
    lookup: &impl Lookup,
    decision: &mut Decision,
) {
    let Some((field, name)) = account else { return };
    let message = match lookup.is_account_allowed(namespace, name).await {
        Ok(true) => return,
        Ok(false) => labels::account_not_allowed(namespace, name),
        Err(cause) => format!("cannot tell whether functions may have ServiceAccount {name}: {cause}; try again"),
    };
    // An object whose account lost its label can still be edited. It gets no pods.
    match earlier.is_some_and(|(_, earlier)| earlier == name) {
        true => decision.warn(field, message),
        false => decision.deny(field, message),
    }
}

/// Routers watch triggers themselves, so an older one would serve the route before anybody could stop it.
pub(crate) async fn check_routers(trigger: &HttpTrigger, lookup: &impl Lookup, decision: &mut Decision) {
    if trigger.spec.auth.is_some() && !lookup.all_routers_check_auth().await {
        let message = "a router of an older Fissile is still running, and would ignore it; \
                       try again when the upgrade has finished";
        decision.deny("spec.auth", message);
    }
}
