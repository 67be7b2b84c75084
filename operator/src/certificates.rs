//! Renews the certificates of this replica, the router, the state service and the store.

use std::sync::Arc;

use anyhow::Context as _;
use fissile_context::Context;
use fissile_controller::{Key, Next, Queue};
use fissile_wire::tls::Identity;
use tokio::time::sleep;

/// By the name of the Secret that each mounts.
const HOLDERS: [(&str, Identity); 3] = [
    ("fissile-router-tls", Identity::Router),
    ("fissile-state-tls", Identity::State),
    ("fissile-store-tls", Identity::Store),
];

pub async fn run(context: Arc<Context>) -> anyhow::Result<()> {
    let (queue, namespace) = (Queue::default(), context.settings.namespace.clone());
    HOLDERS.iter().for_each(|(name, _)| queue.add(Key::new(&namespace, name)));
    let changed = queue.clone();
    context.caches.secrets.on_change(move |change| {
        if *change.key.namespace == namespace && holder_of(change.key).is_some() {
            changed.add(change.key.clone());
        }
    });
    let shared = context.clone();
    tokio::select! {
        () = context.run_on_leader("certificate", queue, move |key| renew_secret(shared.clone(), key)) => Ok(()),
        failed = renew_own(&context) => failed,
    }
}

fn holder_of(secret: &Key) -> Option<Identity> {
    HOLDERS.into_iter().find(|(name, _)| **name == *secret.name).map(|(_, holder)| holder)
}

async fn renew_secret(context: Arc<Context>, secret: Key) -> anyhow::Result<Next> {
    let holder = holder_of(&secret).context("not a certificate of ours")?;
    Ok(Next::After(context.ensure_certificate(&secret, &holder, None).await?))
}

/// A replica's own certificate lives only in its memory.
async fn renew_own(context: &Context) -> anyhow::Result<()> {
    loop {
        sleep(context.authority.renew_after()).await;
        context.tls.replace(context.authority.issue_for_operator(&context.settings.namespace)?)?;
    }
}
