//! Whether this replica leads, and in which term.
//!
//! Each change of the Lease's holder begins a new term. A leader that cannot reach the API server goes on
//! leading, since the outage may be everybody's. If another replica has taken the Lease meanwhile, the routers
//! see both terms, follow the newer, and tell the old leader, which then stops.

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

#[derive(Debug, Default)]
pub struct Leadership {
    terms: Mutex<Terms>,
    leading: watch::Sender<bool>,
    resignation: Notify,
}

#[derive(Debug, Default)]
struct Terms {
    /// The term in which this replica last held the Lease, unless it knows that it no longer does.
    own: Option<u32>,
    /// The newest that the Lease or a router has shown.
    newest: u32,
}

impl Terms {
    fn led(&self) -> Option<u32> {
        self.own.filter(|own| *own >= self.newest)
    }
}

impl Leadership {
    /// The term in which this replica leads, if it does.
    pub fn term(&self) -> Option<u32> {
        self.terms.lock().led()
    }

    /// Notes that some replica leads, or has led, in this term.
    pub fn learn(&self, term: u32) {
        self.change(|terms| terms.newest = terms.newest.max(term));
    }

    /// Offers the Lease to the other replicas. If none takes it, this one does again.
    pub fn resign(&self) {
        self.resignation.notify_one();
    }

    pub(crate) async fn resigned(&self) {
        self.resignation.notified().await;
    }

    pub fn subscribe(&self) -> watch::Receiver<bool> {
        self.leading.subscribe()
    }

    /// The term to write into the Lease. `held` is the one that it shows, if it already names this replica.
    pub(crate) fn term_to_claim(&self, held: Option<u32>) -> u32 {
        let newest = self.terms.lock().newest;
        held.filter(|held| *held >= newest).unwrap_or(newest.saturating_add(1))
    }

    pub(crate) fn set_own(&self, term: Option<u32>) {
        self.change(|terms| terms.own = term);
    }

    fn change(&self, change: impl FnOnce(&mut Terms)) {
        let mut terms = self.terms.lock();
        change(&mut terms);
        let leads = terms.led().is_some();
        if self.leading.send_if_modified(|led| std::mem::replace(led, leads) != leads) {
            tracing::info!(leads, term = terms.own.max(Some(terms.newest)), "the lead changed");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_term_ends_the_lead_even_if_a_late_renewal_follows() {
        let leadership = Leadership::default();
        let leading = leadership.subscribe();
        leadership.set_own(Some(4));
        leadership.learn(4);
        assert_eq!((leadership.term(), *leading.borrow()), (Some(4), true));

        leadership.learn(5);
        leadership.set_own(Some(4));
        assert_eq!((leadership.term(), *leading.borrow()), (None, false));
    }

    #[test]
    fn terms_keep_rising_when_the_lease_is_deleted() {
        let leadership = Leadership::default();
        leadership.learn(7);
        assert_eq!(leadership.term_to_claim(Some(7)), 7);
        assert_eq!(leadership.term_to_claim(None), 8);
        assert_eq!(leadership.term_to_claim(Some(1)), 8);
    }
}
