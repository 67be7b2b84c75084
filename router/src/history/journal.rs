//! What one function's calls leave behind between two trips to the `state` service.

use fissile_wire::state::history::{CallClass, CallRecord, LATENCY_BOUNDS_MS, Minute};

/// How many calls of each class may be recorded at once. The first is for `CallClass::Error`.
const ALLOWANCES: [u8; 3] = [100, 20, 10];
/// How many rounds it takes to earn one more record of a refusal, and of a success.
const REFUSAL_ROUNDS: u32 = 1;
const SUCCESS_ROUNDS: u32 = 6;
/// The counts are handed over in every round of so many, or once the calls have stopped.
const COUNT_ROUNDS: u32 = 5;

pub struct Journal {
    counts: Minute,
    records: Vec<CallRecord>,
    allowances: [u8; 3],
    rounds: u32,
    was_called: bool,
}

/// What a round takes out of a journal.
#[derive(Default)]
pub struct Harvest {
    pub counts: Option<Minute>,
    pub records: Vec<CallRecord>,
}

impl Default for Journal {
    fn default() -> Self {
        Self { counts: Minute::default(), records: Vec::new(), allowances: ALLOWANCES, rounds: 0, was_called: false }
    }
}

impl Journal {
    /// Counts a call. `record` runs only for one that is kept, so that the others cost no allocation.
    pub fn add(&mut self, class: CallClass, micros: u64, cold: bool, record: impl FnOnce() -> CallRecord) {
        self.was_called = true;
        self.counts.calls += 1;
        self.counts.failures += u64::from(class != CallClass::Success);
        self.counts.cold += u64::from(cold);
        self.counts.latency[LATENCY_BOUNDS_MS.iter().take_while(|ms| micros > u64::from(**ms) * 1000).count()] += 1;
        if let Some(left) = self.allowances[class as usize].checked_sub(1) {
            self.allowances[class as usize] = left;
            self.records.push(record());
        }
    }

    pub fn end_round(&mut self) -> Harvest {
        self.rounds = self.rounds.wrapping_add(1);
        self.allowances[CallClass::Error as usize] = ALLOWANCES[CallClass::Error as usize];
        for (class, rounds) in [(CallClass::Refusal, REFUSAL_ROUNDS), (CallClass::Success, SUCCESS_ROUNDS)] {
            let allowance = &mut self.allowances[class as usize];
            *allowance = (*allowance + u8::from(self.rounds.is_multiple_of(rounds))).min(ALLOWANCES[class as usize]);
        }
        let is_due = !std::mem::take(&mut self.was_called) || self.rounds.is_multiple_of(COUNT_ROUNDS);
        let counts = (is_due && self.counts.calls > 0).then(|| std::mem::take(&mut self.counts));
        Harvest { counts, records: std::mem::take(&mut self.records) }
    }

    /// All that it holds, for a router that stops.
    pub fn drain(&mut self) -> Harvest {
        self.was_called = false;
        self.end_round()
    }

    /// Whether a new journal would do the same from here on.
    pub fn is_spent(&self) -> bool {
        self.counts.calls == 0 && self.allowances == ALLOWANCES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(journal: &mut Journal, class: CallClass, times: usize) {
        (0..times).for_each(|_| journal.add(class, 1500, false, CallRecord::default));
    }

    #[test]
    fn a_flood_of_successes_and_refusals_leaves_room_for_errors() {
        let mut journal = Journal::default();
        call(&mut journal, CallClass::Success, 5000);
        call(&mut journal, CallClass::Refusal, 5000);
        assert_eq!(journal.end_round().records.len(), 30);
        for _ in 0..3 {
            call(&mut journal, CallClass::Error, 100);
            call(&mut journal, CallClass::Success, 5000);
            assert_eq!(journal.end_round().records.len(), 100);
        }
    }

    #[test]
    fn every_call_is_counted_once_and_a_quiet_journal_ends() {
        let (mut journal, mut sum) = (Journal::default(), Minute::default());
        for round in 0..200 {
            if round < 7 {
                call(&mut journal, CallClass::Success, 1000);
                call(&mut journal, CallClass::Error, 1);
            }
            journal.end_round().counts.iter().for_each(|counts| sum.add(counts));
        }
        assert_eq!((sum.calls, sum.failures, sum.latency[1]), (7007, 7, 7007));
        assert!(journal.is_spent());
    }
}
