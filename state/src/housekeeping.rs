//! Removes what has expired, in steps so small that no call waits long behind one. It also keeps the gauges current.

use std::time::Duration;

use futures::future::BoxFuture;

use crate::{
    calls::results,
    clock,
    database::statements::{rows, sql},
    declarations,
    error::Result,
    history, keys,
    metrics::Metrics,
    service::Service,
    topics,
    transaction::Transaction,
    usage::{Account, Amount, Kind},
};

/// The most rows that one step removes.
pub const CHUNK: i64 = 256;
const INTERVAL: Duration = Duration::from_secs(5);

pub async fn run(service: Service, retention: Duration) {
    loop {
        // The writer has logged any failure.
        let _ = pass(&service, clock::now().saturating_sub(clock::millis(retention))).await;
        tokio::time::sleep(INTERVAL).await;
    }
}

async fn pass(service: &Service, cutoff: i64) -> Result<()> {
    repeat(service, |transaction| Box::pin(keys::trim(transaction))).await?;
    repeat(service, |transaction| Box::pin(declarations::trim(transaction))).await?;
    repeat(service, move |transaction| Box::pin(topics::trim(transaction, cutoff))).await?;
    history::trim(service).await?;
    let metrics = service.metrics.clone();
    let accounts = service.change(|transaction| Box::pin(async move { measure(transaction, &metrics).await.map(Ok) }));
    for Account { namespace, .. } in accounts.await?.into_iter().filter(|account| account.kind == Kind::Results) {
        repeat(service, move |transaction| {
            let namespace = namespace.clone();
            Box::pin(async move { results::trim(transaction, &namespace, cutoff).await })
        })
        .await?;
    }
    Ok(())
}

/// Takes `step` until it says that nothing is left.
pub async fn repeat(
    service: &Service,
    step: impl for<'a> Fn(&'a mut Transaction<'_>) -> BoxFuture<'a, sqlx::Result<bool>> + Clone + Send + 'static,
) -> Result<()> {
    loop {
        let step = step.clone();
        if !service.change(move |transaction| Box::pin(async move { step(transaction).await.map(Ok) })).await? {
            return Ok(());
        }
    }
}

/// Gives the namespaces' accounts that hold anything.
async fn measure(transaction: &mut Transaction<'_>, metrics: &Metrics) -> sqlx::Result<Vec<Account>> {
    sql!("DELETE FROM usage WHERE items = 0 AND bytes = 0").execute(transaction.connection()).await?;
    let query = rows!("SELECT namespace, kind, items, bytes FROM usage WHERE name = ''");
    let rows: Vec<(String, String, i64, i64)> = query.fetch_all(transaction.connection()).await?;
    metrics.items.reset();
    metrics.bytes.reset();
    metrics.quota_used.reset();
    let mut accounts = Vec::new();
    for (namespace, kind, items, bytes) in rows {
        let Ok(account) = kind.parse().map(|kind: Kind| kind.of_namespace(&namespace)) else { continue };
        let labels = &[namespace, kind];
        metrics.items.with_label_values(labels).set(items);
        metrics.bytes.with_label_values(labels).set(bytes);
        metrics
            .quota_used
            .with_label_values(labels)
            .set(Amount { items, bytes }.part_of(transaction.quotas.of(&account)));
        accounts.push(account);
    }
    if let Some(volume) = &transaction.database.volume {
        metrics.disk_free.with_label_values::<&str>(&[]).set(volume.room(transaction.connection).await?);
        metrics.disk_size.with_label_values::<&str>(&[]).set(volume.size());
    }
    Ok(accounts)
}
