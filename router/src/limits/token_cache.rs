//! Tokens that were taken from a keeper ahead of need, and its refusals. They spare most calls a message.

use std::{collections::HashMap, num::NonZeroU32, time::Duration};

use fissile_wire::limits::{Grant, Limit, Take};
use tokio::time::Instant;

/// Beyond this many, a caller's every call asks the keeper.
const MOST_ENTRIES: usize = 10_000;
/// A router holds no more than this part of a burst, since the others cannot use it meanwhile.
const BURST_SHARE: u32 = 20;
/// A batch that is used up within this time is followed by one of twice the size.
const BUSY: Duration = Duration::from_millis(100);
/// Unused tokens lapse, or they would add to a later burst.
const LIFETIME: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct TokenCache(HashMap<(Limit, u64), Entry>);

struct Entry {
    state: State,
    since: Instant,
}

enum State {
    Held {
        left: u32,
        batch: u32,
    },
    /// A batch is on its way. Calls that come meanwhile ask for their own token alone.
    Asked,
    EmptyFor(Duration),
}

#[derive(Debug, PartialEq)]
pub enum Draw {
    Token,
    Empty(Duration),
    Ask(NonZeroU32),
}

impl TokenCache {
    pub fn draw(&mut self, limit: Limit, bucket: u64, now: Instant) -> Draw {
        let Some(entry) = self.0.get_mut(&(limit, bucket)) else { return Draw::Ask(NonZeroU32::MIN) };
        let age = now.saturating_duration_since(entry.since);
        let tokens = match &mut entry.state {
            State::EmptyFor(time) if age < *time => return Draw::Empty(*time - age),
            State::Held { left: left @ 1.., .. } if age < LIFETIME => {
                *left -= 1;
                return Draw::Token;
            }
            State::Held { batch, .. } if age < BUSY => {
                // What lapses is then soon made up for.
                let refill = (BUSY.as_nanos() as u64 / limit.period_nanos).try_into().unwrap_or(u32::MAX);
                batch.saturating_mul(2).min(limit.burst.get() / BURST_SHARE).min(refill)
            }
            _ => 1,
        };
        if tokens > 1 {
            *entry = Entry { state: State::Asked, since: now };
        }
        Draw::Ask(NonZeroU32::new(tokens).unwrap_or(NonZeroU32::MIN))
    }

    /// Notes the answer to a [`Draw::Ask`]. The call that asked uses one of the tokens.
    pub fn settle(&mut self, take: &Take, grant: Grant, now: Instant) {
        let key = (take.limit, take.bucket);
        let is_beside_a_batch = |entry: &Entry| {
            matches!(entry.state, State::Asked | State::Held { batch: 2.., .. }) && now - entry.since < BUSY
        };
        match self.0.get(&key) {
            Some(entry) if take.tokens.get() == 1 && is_beside_a_batch(entry) => return,
            None if self.0.len() >= MOST_ENTRIES => return,
            _ => {}
        }
        let state = match grant {
            Grant::Tokens(count) => State::Held { left: count.get() - 1, batch: count.get() },
            Grant::EmptyForMicros(micros) => State::EmptyFor(Duration::from_micros(micros)),
        };
        self.0.insert(key, Entry { state, since: now });
    }

    pub fn sweep(&mut self, now: Instant) {
        self.0.retain(|_, entry| now - entry.since < LIFETIME);
        self.0.shrink_to_fit();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::limit;

    /// Makes calls at one pace to a keeper that never runs out, and counts the messages and the tokens taken.
    fn cost(per_second: f64, burst: u32, calls: u32, pause: Duration) -> (u32, u32) {
        let (mut cache, limit, start) = (TokenCache::default(), limit("a", per_second, burst), Instant::now());
        let (mut messages, mut taken) = (0, 0);
        for now in (0..calls).map(|call| start + pause * call) {
            if let Draw::Ask(tokens) = cache.draw(limit, 0, now) {
                cache.settle(&Take { limit, bucket: 0, tokens }, Grant::Tokens(tokens), now);
                (messages, taken) = (messages + 1, taken + tokens.get());
            }
        }
        (messages, taken)
    }

    #[test]
    fn a_busy_caller_costs_few_messages_and_nobody_hoards_tokens() {
        let (messages, taken) = cost(20_000.0, 10_000, 10_000, Duration::from_micros(50));
        assert!(messages < 40 && taken <= 10_500, "{messages} messages for {taken} tokens");
        assert_eq!(cost(20_000.0, 10_000, 100, Duration::from_millis(500)), (100, 100));
        assert_eq!(cost(0.1, 100, 4, Duration::from_micros(50)), (4, 4));
        assert_eq!(cost(20_000.0, 10, 100, Duration::from_micros(50)), (100, 100));
    }

    #[test]
    fn a_refusal_holds_until_the_next_token_and_memory_is_bounded() {
        let (mut cache, limit, now) = (TokenCache::default(), limit("a", 1.0, 1), Instant::now());
        for bucket in 0..2 * MOST_ENTRIES as u64 {
            cache.settle(&Take { limit, bucket, tokens: NonZeroU32::MIN }, Grant::EmptyForMicros(900), now);
        }
        assert_eq!(cache.0.len(), MOST_ENTRIES);
        let mut after = |micros| cache.draw(limit, 0, now + Duration::from_micros(micros));
        assert_eq!([after(400), after(900)], [Draw::Empty(Duration::from_micros(500)), Draw::Ask(NonZeroU32::MIN)]);
    }
}
