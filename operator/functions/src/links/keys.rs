//! Keeps one router's copy of the routes' keys current.

use std::sync::Arc;

use fissile_context::{KeyTable, Routers};
use fissile_wire::link::ToRouter;
use tokio::sync::watch;

pub struct KeyFeed {
    current: watch::Receiver<KeyTable>,
    sent: KeyTable,
}

impl KeyFeed {
    pub fn new(routers: &Routers) -> Self {
        Self { current: routers.keys.subscribe(), sent: KeyTable::new() }
    }

    /// What the router has not been told yet.
    pub fn news(&mut self) -> Vec<ToRouter> {
        let earlier = std::mem::replace(&mut self.sent, self.current.borrow_and_update().clone());
        let gone = earlier.keys().filter(|source| !self.sent.contains_key(source)).map(|source| (source, None));
        let changed =
            self.sent.iter().filter(|(source, keys)| earlier.get(source).is_none_or(|it| !Arc::ptr_eq(it, keys)));
        let all = gone.chain(changed.map(|(source, keys)| (source, Some(keys.clone()))));
        all.map(|(source, keys)| ToRouter::Keys { source: source.clone(), keys }).collect()
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Option<Vec<ToRouter>> {
        self.current.changed().await.ok()?;
        Some(self.news())
    }
}
