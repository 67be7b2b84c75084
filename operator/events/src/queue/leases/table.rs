//! The messages that a subscription has on lease, and which of them may run.

use std::collections::HashSet;

use super::{Fetched, Limits};
use crate::queue::broker::Message;

/// Nothing is fetched while so much waits for its turn.
const READ_AHEAD_BYTES: usize = 4 << 20;

/// Stands for a message that is running.
pub struct Receipt(u64);

/// Stands for one delivery of a message.
#[derive(Clone, Copy, PartialEq)]
pub struct Version(u64);

pub struct Table<L> {
    limits: Limits,
    /// In the order in which they came.
    entries: Vec<Entry<L>>,
    deliveries: u64,
}

struct Entry<L> {
    number: u64,
    version: Version,
    lease: L,
    group: Option<String>,
    stage: Stage,
}

enum Stage {
    Waiting(Box<Message>),
    Running,
    /// The broker has yet to be told.
    Finished,
}

impl<L: Clone> Table<L> {
    pub fn new(limits: Limits) -> Self {
        Self { limits, entries: Vec::new(), deliveries: 0 }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// How many messages to fetch, once that is worth a request.
    pub fn room(&self) -> Option<usize> {
        let Limits { concurrent, read_ahead, .. } = self.limits;
        let waiting_bytes = self.entries.iter().map(|entry| match &entry.stage {
            Stage::Waiting(message) => {
                let headers = message.record.headers.iter().map(|(name, value)| name.len() + value.len());
                headers.sum::<usize>() + message.record.body.as_ref().map_or(0, |body| body.len())
            }
            Stage::Running | Stage::Finished => 0,
        });
        let room = (concurrent + read_ahead).saturating_sub(self.entries.len());
        (room >= (read_ahead / 2).max(1) && waiting_bytes.sum::<usize>() < READ_AHEAD_BYTES).then_some(room)
    }

    pub fn add(&mut self, Fetched { message, lease, group }: Fetched<L>, is_redelivery: fn(&L, &L) -> bool) {
        self.deliveries += 1;
        let (number, version) = (self.deliveries, Version(self.deliveries));
        match self.entries.iter_mut().find(|entry| is_redelivery(&entry.lease, &lease)) {
            Some(entry) => (entry.lease, entry.version) = (lease, version),
            None => self.entries.push(Entry { number, version, lease, group, stage: Stage::Waiting(message.into()) }),
        }
    }

    pub fn start_next(&mut self) -> Option<(Message, Receipt)> {
        let running = || self.entries.iter().filter(|entry| matches!(entry.stage, Stage::Running));
        if running().count() >= self.limits.concurrent {
            return None;
        }
        let busy: HashSet<_> = running().filter_map(|entry| entry.group.as_ref()).collect();
        let next = self.entries.iter().position(|entry| {
            matches!(entry.stage, Stage::Waiting(_)) && entry.group.as_ref().is_none_or(|group| !busy.contains(group))
        })?;
        let entry = &mut self.entries[next];
        let Stage::Waiting(message) = std::mem::replace(&mut entry.stage, Stage::Running) else { return None };
        Some((*message, Receipt(entry.number)))
    }

    pub fn finish(&mut self, receipt: Receipt) {
        if let Some(entry) = self.entries.iter_mut().find(|entry| entry.number == receipt.0) {
            entry.stage = Stage::Finished;
        }
    }

    pub fn finished(&self) -> Vec<(Version, L)> {
        let finished = self.entries.iter().filter(|entry| matches!(entry.stage, Stage::Finished));
        finished.map(|entry| (entry.version, entry.lease.clone())).collect()
    }

    /// A message that has come again since stays, because its new lease must be acknowledged too.
    pub fn remove(&mut self, acknowledged: &[Version]) {
        self.entries.retain(|entry| !acknowledged.contains(&entry.version));
    }

    pub fn leases(&self) -> Vec<L> {
        self.entries.iter().map(|entry| entry.lease.clone()).collect()
    }
}
