//! Wakes those who wait for a topic's next event, at this replica and at the others.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Topic;
use crate::{
    database::{Database, statements::sql},
    transaction::Transaction,
};

const CHANNEL: &str = "fissile_published";
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);
/// A connection that has died without a word is silent too.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Signals(Mutex<HashMap<Topic, Weak<Notify>>>);

impl Signals {
    pub fn of(&self, topic: &Topic) -> Arc<Notify> {
        let mut all = self.0.lock();
        all.get(topic).and_then(Weak::upgrade).unwrap_or_else(|| {
            all.retain(|_, signal| signal.strong_count() > 0);
            let signal = Arc::default();
            all.insert(topic.clone(), Arc::downgrade(&signal));
            signal
        })
    }

    pub fn raise(&self, topic: &Topic) {
        self.0.lock().get(topic).and_then(Weak::upgrade).inspect(|signal| signal.notify_waiters());
    }

    /// Raises the signals that other replicas announce through PostgreSQL.
    pub async fn follow(self: Arc<Self>, database: Arc<Database>) {
        loop {
            let Ok(mut listener) = database.listen(CHANNEL).await else {
                tokio::time::sleep(RECONNECT_PAUSE).await;
                continue;
            };
            // Any topic may have got an event while nobody listened.
            self.0.lock().values().filter_map(Weak::upgrade).for_each(|signal| signal.notify_waiters());
            while let Ok(Ok(Some(announced))) = tokio::time::timeout(LONGEST_SILENCE, listener.try_recv()).await {
                announced
                    .payload()
                    .split_once('/')
                    .inspect(|(namespace, name)| self.raise(&Topic::new(namespace, name)));
            }
        }
    }
}

/// PostgreSQL passes these on when the transaction commits.
pub async fn announce_to_replicas(transaction: &mut Transaction<'_>) -> sqlx::Result<()> {
    if transaction.database.is_shared() {
        for Topic { namespace, name } in &transaction.effects.published {
            let announce = sql!("SELECT 1 FROM pg_notify($1, $2)", CHANNEL, format!("{namespace}/{name}"));
            announce.execute(&mut *transaction.connection).await?;
        }
    }
    Ok(())
}
