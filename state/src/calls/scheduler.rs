//! Decides whose calls start next. It does no I/O and reads no clock.
//!
//! It knows only when each lane's next call is due and how many run, so a backlog takes no memory.

#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use fissile_delivery::OUTAGE_BACKOFF;

use super::Lane;
use crate::clock::millis;

/// Each costs a transaction a few statements.
const TURNS_AT_ONCE: usize = 16;
/// Nobody says when another replica's call ends, so a contested lane is looked at again after this long.
const CONTESTED_PAUSE_MS: i64 = 250;

/// A lane may start up to `count` calls.
#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub lane: Lane,
    pub count: u32,
    /// The most that any function may run.
    pub most_running: u32,
    /// The most that this one may, as far as that is known.
    pub limit: Option<u32>,
}

/// What became of a turn.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub started: u32,
    /// The most that this function may run, if the turn has shown it.
    pub limit: Option<u32>,
    pub next_due_at: Option<i64>,
    /// Calls are due, but with those of other replicas the function runs all that it may.
    pub is_contested: bool,
}

/// What the end of an attempt says about its function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    Reached,
    /// Calls are then tried one at a time, so that a backlog does not spin.
    Unreachable,
    /// The call was given up without an attempt.
    Untried,
}

#[derive(Default)]
struct LaneState {
    running: u32,
    limit: Option<u32>,
    due_at: Option<i64>,
    /// Failures in a row to reach the function, and when the next call may try.
    outage: Option<(u32, i64)>,
    is_contested: bool,
    last_turn: u64,
}

impl LaneState {
    /// When it can next start a call, unless it must first end one.
    fn ready_at(&self) -> Option<i64> {
        let due_at = self.due_at.filter(|_| self.limit.is_none_or(|limit| self.running < limit))?;
        Some(self.outage.map_or(due_at, |(_, retry_at)| due_at.max(retry_at)))
    }
}

pub struct Scheduler {
    most_running: u32,
    most_per_function: u32,
    lanes: HashMap<Lane, LaneState>,
    /// The lanes that have a [`LaneState::ready_at`].
    ready: BTreeSet<(i64, Lane)>,
    running: u32,
    running_by_namespace: HashMap<Arc<str>, u32>,
    turns_taken: u64,
}

impl Scheduler {
    pub fn new(most_running: u32, most_per_function: u32) -> Self {
        let (lanes, ready, running_by_namespace) = Default::default();
        Self { most_running, most_per_function, lanes, ready, running: 0, running_by_namespace, turns_taken: 0 }
    }

    /// The lane has a call that is due at this time.
    pub fn wake(&mut self, lane: &Lane, due_at: i64) {
        self.update(lane, |state| state.due_at = Some(state.due_at.map_or(due_at, |known| known.min(due_at))));
    }

    pub fn set_capacity(&mut self, lane: &Lane, capacity: Option<u32>) {
        let limit = running_limit(capacity, self.most_per_function);
        self.update(lane, |state| state.limit = Some(limit));
    }

    /// When there is next a turn to take, unless a call must end first.
    pub fn next_turn(&self, now: i64) -> Option<i64> {
        let has_room = |(_, lane): &&(i64, Lane)| self.running < self.most_running && self.room_in(&lane.namespace) > 0;
        self.ready.iter().find(has_room).map(|(at, _)| now.max(*at))
    }

    /// Shares out the free places. The namespace that runs the least goes first, and within it the function that does.
    pub fn turns(&self, now: i64) -> Vec<Turn> {
        let mut waiting: Vec<_> = self.ready.iter().take_while(|(at, _)| *at <= now).map(|(_, lane)| lane).collect();
        let (mut free, mut given) = (self.most_running.saturating_sub(self.running), HashMap::<&str, u32>::new());
        let share = (free / waiting.len().max(1) as u32).max(1);
        let mut turns = Vec::new();
        while free > 0 && turns.len() < TURNS_AT_ONCE {
            let given_to = |lane: &Lane| given.get(&*lane.namespace).copied().unwrap_or_default();
            let room_in_namespace = |lane: &Lane| self.room_in(&lane.namespace) - given_to(lane);
            let precedence = |lane: &Lane| {
                let state = &self.lanes[lane];
                (std::cmp::Reverse(room_in_namespace(lane)), state.running, state.last_turn)
            };
            let Some(first) = (0..waiting.len()).min_by_key(|index| precedence(waiting[*index])) else { break };
            let lane = waiting.swap_remove(first);
            let state = &self.lanes[lane];
            let room = state.limit.unwrap_or(self.most_per_function).saturating_sub(state.running);
            let count = if state.outage.is_some() { 1 } else { share }.min(room).min(room_in_namespace(lane)).min(free);
            if count == 0 {
                break;
            }
            free -= count;
            *given.entry(&lane.namespace).or_default() += count;
            turns.push(Turn { lane: lane.clone(), count, most_running: self.most_per_function, limit: state.limit });
        }
        turns
    }

    pub fn started(&mut self, lane: &Lane, progress: Progress, now: i64) {
        self.running += progress.started;
        if progress.started > 0 {
            *self.running_by_namespace.entry(lane.namespace.clone()).or_default() += progress.started;
        }
        self.turns_taken += 1;
        let turn = self.turns_taken;
        self.update(lane, |state| {
            state.running += progress.started;
            state.limit = progress.limit.or(state.limit);
            state.is_contested = progress.is_contested;
            state.due_at = if progress.is_contested { Some(now + CONTESTED_PAUSE_MS) } else { progress.next_due_at };
            state.last_turn = turn;
            if let Some((failures, retry_at)) = &mut state.outage {
                *retry_at = now + millis(OUTAGE_BACKOFF.after(*failures));
            }
        });
    }

    pub fn ended(&mut self, lane: &Lane, reach: Reach, now: i64) {
        self.running -= 1;
        match self.running_by_namespace.get_mut(&lane.namespace) {
            Some(running) if *running > 1 => *running -= 1,
            _ => drop(self.running_by_namespace.remove(&lane.namespace)),
        }
        self.update(lane, |state| {
            state.running -= 1;
            if state.is_contested {
                state.due_at = Some(now);
            }
            let failures = state.outage.map_or(0, |(failures, _)| failures);
            state.outage = match reach {
                Reach::Reached => None,
                Reach::Untried => state.outage.map(|_| (failures, now)),
                Reach::Unreachable => {
                    // The call goes back to wait, and the lane must outlive the moment in which it seems empty.
                    state.due_at.get_or_insert(now);
                    Some((failures.saturating_add(1), now + millis(OUTAGE_BACKOFF.after(failures.saturating_add(1)))))
                }
            };
        });
    }

    fn room_in(&self, namespace: &str) -> u32 {
        self.most_running.div_ceil(2).saturating_sub(self.running_by_namespace.get(namespace).copied().unwrap_or(0))
    }

    fn update(&mut self, lane: &Lane, change: impl FnOnce(&mut LaneState)) {
        let state = self.lanes.entry(lane.clone()).or_default();
        if let Some(at) = state.ready_at() {
            self.ready.remove(&(at, lane.clone()));
        }
        change(state);
        if let Some(at) = state.ready_at() {
            self.ready.insert((at, lane.clone()));
        }
        if state.running == 0 && state.due_at.is_none() {
            self.lanes.remove(lane);
        }
    }
}

/// How many of a function's slots its asynchronous calls may fill. A quarter is left to callers who wait.
pub fn running_limit(capacity: Option<u32>, most: u32) -> u32 {
    capacity.map_or(most, |capacity| (capacity - capacity.div_ceil(4)).clamp(1, most))
}
