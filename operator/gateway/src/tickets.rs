//! Redeems tickets, and removes those that nobody came for.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use fissile_context::Context;
use fissile_controller::{Cache, Key, Namespaced, explain};
use fissile_crds::ticket::{self, AccessTicket, AccessTicketSpec, LogTicket};
use fissile_wire::store::check_namespace;
use http::StatusCode;
use kube::ResourceExt;
use kube::api::{DeleteParams, ObjectMeta, Preconditions};

use crate::reply::ErrorResponse;

const MIN_TOKEN_BYTES: usize = 32;
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

/// What a redeemed ticket allows.
#[derive(Debug)]
pub enum Grant {
    Access(AccessTicketSpec),
    ReadHistory,
}

pub trait Ticket: Namespaced + Send + Sync + 'static {
    fn grant(self) -> Grant;
}

impl Ticket for AccessTicket {
    fn grant(self) -> Grant {
        Grant::Access(self.spec)
    }
}

impl Ticket for LogTicket {
    fn grant(self) -> Grant {
        Grant::ReadHistory
    }
}

/// Whoever deletes the ticket has it, so it is good once among all replicas.
pub async fn redeem<T: Ticket>(context: &Context, namespace: &str, token: &[u8]) -> Result<Grant, ErrorResponse> {
    let unknown = || {
        let message = format!("no {} has this token, or it is used or too old", T::kind(&()));
        ErrorResponse::new(StatusCode::FORBIDDEN, message)
    };
    if token.len() < MIN_TOKEN_BYTES || check_namespace(namespace).is_err() {
        return Err(unknown());
    }
    if !context.caches.served.contains(namespace) {
        return Err(ErrorResponse::new(StatusCode::FORBIDDEN, format!("Fissile does not serve namespace {namespace}")));
    }
    let failed = |error: kube::Error| match &error {
        kube::Error::Api(status) if [404, 409].contains(&status.code) => unknown(),
        _ => ErrorResponse::new(StatusCode::BAD_GATEWAY, format!("cannot redeem the ticket: {}", explain(&error))),
    };
    let (tickets, name) = (context.cluster.api::<T>(namespace), ticket::name_for(token));
    let found = tickets.get(&name).await.map_err(failed)?;
    if !is_good(found.meta(), SystemTime::now()) {
        return Err(unknown());
    }
    let preconditions = Preconditions { uid: found.uid(), resource_version: found.resource_version() };
    tickets.delete(&name, &DeleteParams::background().preconditions(preconditions)).await.map_err(failed)?;
    Ok(found.grant())
}

/// A finalizer keeps a used ticket in being, marked as deleted.
fn is_good(ticket: &ObjectMeta, now: SystemTime) -> bool {
    let is_fresh = |created: SystemTime| now.duration_since(created).unwrap_or_default() <= ticket::LIFETIME;
    ticket.deletion_timestamp.is_none() && ticket.creation_timestamp.as_ref().is_some_and(|it| is_fresh(it.0.into()))
}

pub async fn sweep<T: Ticket>(tickets: Cache<T>, context: Arc<Context>) {
    loop {
        tokio::time::sleep(SWEEP_INTERVAL).await;
        for ticket in tickets.list() {
            let is_abandoned = ticket.meta().deletion_timestamp.is_none() && !is_good(ticket.meta(), SystemTime::now());
            if is_abandoned && context.leads() {
                let uid = ticket.uid().unwrap_or_default();
                if let Err(error) = context.cluster.delete::<T>(&Key::of(&*ticket), &uid, None).await {
                    tracing::warn!(error = explain(&error), "cannot remove an old ticket");
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_ticket_is_good_while_it_is_young_and_unused() {
        let at = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        let made = "1970-01-01T00:01:40Z";
        let ticket = serde_json::from_value(json!({"creationTimestamp": made})).unwrap();
        assert!(is_good(&ticket, at(99)), "the API server's clock may be ahead");
        assert!(is_good(&ticket, at(220)));
        assert!(!is_good(&ticket, at(221)));
        let used = serde_json::from_value(json!({"creationTimestamp": made, "deletionTimestamp": made})).unwrap();
        assert!(!is_good(&used, at(101)));
    }
}
