//! Removes what has expired, in steps so small that no call waits long behind one. It also keeps the gauges current.

use std::time::Duration;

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

const INTERVAL: Duration = Duration::from_secs(5);

pub async fn run(service: Service, retention: Duration) {
    let mut passes = fissile_process::ticks(INTERVAL);
    loop {
        // The writer has logged any failure.
        let _ = pass(&service, clock::now().saturating_sub(clock::millis(retention))).await;
        passes.tick().await;
    }
}

async fn pass(service: &Service, cutoff: i64) -> Result<()> {
    service.repeat(move |transaction| Box::pin(expire(transaction, cutoff))).await?;
    history::trim(service).await?;
    let metrics = service.metrics.clone();
    let accounts = service.change(|transaction| Box::pin(async move { measure(transaction, &metrics).await.map(Ok) }));
    for Account { namespace, .. } in accounts.await?.into_iter().filter(|account| account.kind == Kind::Results) {
        service
            .repeat(move |transaction| {
                let namespace = namespace.clone();
                Box::pin(async move { results::trim(transaction, &namespace, cutoff).await })
            })
            .await?;
    }
    Ok(())
}

/// Says whether there may be more. One transaction does for all three while nothing has expired.
async fn expire(transaction: &mut Transaction<'_>, cutoff: i64) -> sqlx::Result<bool> {
    Ok(keys::trim(transaction).await?
        || declarations::trim(transaction).await?
        || topics::trim(transaction, cutoff).await?)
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
