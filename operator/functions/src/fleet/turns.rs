//! The functions that wait for a pool's pods.

use std::collections::{BTreeMap, HashMap};

use fissile_wire::Uid;

#[derive(Debug, Default)]
pub struct Turns {
    by_ticket: BTreeMap<u64, Uid>,
    /// Each function's ticket, and the pods that it wants.
    wishes: HashMap<Uid, (u64, u32)>,
    next_ticket: u64,
    owed: u64,
}

impl Turns {
    /// A function keeps its place for as long as it wants any pod. Returns whether its wish changed.
    pub fn set(&mut self, function: &Uid, pods: u32) -> bool {
        let (ticket, before) = self.wishes.remove(function).unwrap_or((self.next_ticket, 0));
        self.next_ticket += 1;
        self.owed = self.owed + u64::from(pods) - u64::from(before);
        if pods > 0 {
            self.wishes.insert(function.clone(), (ticket, pods));
            self.by_ticket.insert(ticket, function.clone());
        } else {
            self.by_ticket.remove(&ticket);
        }
        pods != before
    }

    pub fn owed(&self) -> u32 {
        self.owed.try_into().unwrap_or(u32::MAX)
    }

    pub fn in_order(&self) -> impl Iterator<Item = &Uid> + Clone {
        self.by_ticket.values()
    }
}
