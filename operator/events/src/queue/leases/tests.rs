use std::collections::BTreeMap;

use proptest::prelude::*;
use tokio::time::Instant;

use super::*;
use crate::testing::{on_paused_clock, seconds, seeded};

const ACK_WAIT: Duration = Duration::from_secs(30);

/// Lends messages as SQS does: only a message's latest lease can renew or delete it.
#[derive(Clone, Default)]
struct Queue(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// For each message, its count of deliveries and the end of its lease.
    messages: BTreeMap<u32, (u32, Instant)>,
    groups: Option<u32>,
    body: bytes::Bytes,
    is_away: bool,
}

impl Queue {
    fn of(count: u32) -> Self {
        let queue = Self::default();
        queue.0.lock().messages = (0..count).map(|number| (number, (0, Instant::now()))).collect();
        queue
    }

    fn subscribe(&self, concurrent: usize, read_ahead: usize) -> Leases<Self> {
        Leases::start(self.clone(), Limits { concurrent, read_ahead, ack_wait: ACK_WAIT })
    }

    fn reach(&self) -> Result<parking_lot::MutexGuard<'_, State>, Verdict> {
        Some(self.0.lock()).filter(|state| !state.is_away).ok_or_else(|| Verdict::no("Away", "away"))
    }

    fn extend(&self, leases: &[(u32, u32)], by: Duration) -> Result<(), Verdict> {
        for (number, (deliveries, until)) in &mut self.reach()?.messages {
            if leases.contains(&(*number, *deliveries)) {
                *until = Instant::now() + by;
            }
        }
        Ok(())
    }

    fn lent(&self) -> usize {
        self.0.lock().messages.values().filter(|(_, until)| *until > Instant::now()).count()
    }
}

impl Publisher for Queue {
    type Cause = Verdict;

    async fn publish(&self, _: &str, _: Option<&str>, _: &Record) -> Result<(), PublishError> {
        Ok(())
    }
}

impl Source for Queue {
    type Lease = (u32, u32);

    async fn fetch(&self, most: usize, _: &CancellationToken) -> Result<Vec<Fetched<Self::Lease>>, Verdict> {
        sleep(seconds(1)).await;
        let State { messages, groups, body, .. } = &mut *self.reach()?;
        let due = messages.iter_mut().filter(|(_, (_, until))| *until <= Instant::now());
        let lend = |(number, (deliveries, until)): (&u32, &mut (u32, Instant))| {
            (*deliveries, *until) = (*deliveries + 1, Instant::now() + ACK_WAIT);
            let record = Record { body: Some(body.clone()), ..Record::default() };
            Fetched {
                message: Message::new(number.to_string(), "in", None, record),
                lease: (*number, *deliveries),
                group: groups.map(|groups| (number % groups).to_string()),
            }
        };
        Ok(due.take(most.min(4)).map(lend).collect())
    }

    fn is_redelivery(old: &Self::Lease, new: &Self::Lease) -> bool {
        old.0 == new.0
    }

    async fn renew(&self, leases: &[Self::Lease]) -> Result<(), Verdict> {
        self.extend(leases, ACK_WAIT)
    }

    async fn acknowledge(&self, leases: &[Self::Lease]) -> Result<(), Verdict> {
        sleep(Duration::from_millis(300)).await;
        self.reach()?.messages.retain(|number, (deliveries, _)| !leases.contains(&(*number, *deliveries)));
        Ok(())
    }

    async fn close(&self, leases: &[Self::Lease]) {
        self.extend(leases, Duration::ZERO).ok();
    }

    async fn backlog(&self, _: u64) -> Result<u64, Verdict> {
        Ok(self.0.lock().messages.len() as u64)
    }
}

async fn next(leases: &Leases<Queue>) -> Option<(String, Receipt)> {
    let (message, receipt) = timeout(seconds(600), leases.receive()).await.ok()??;
    Some((message.id, receipt))
}

#[tokio::test(start_paused = true)]
async fn leases_last_as_long_as_a_call_and_end_at_closing() {
    let queue = Queue::of(100);
    let leases = queue.subscribe(1, 2);
    let (_, receipt) = next(&leases).await.unwrap();
    assert!(next(&leases).await.is_none());
    assert_eq!(queue.lent(), 3);

    leases.acknowledge(receipt);
    leases.close().await;
    assert_eq!((queue.lent(), queue.0.lock().messages.len()), (0, 99));
}

#[tokio::test(start_paused = true)]
async fn a_message_that_comes_again_during_its_call_runs_once_and_an_outage_shows() {
    let queue = Queue::of(1);
    let leases = queue.subscribe(2, 0);
    let (_, receipt) = next(&leases).await.unwrap();
    queue.0.lock().is_away = true;
    sleep(seconds(60)).await;
    assert_eq!(leases.backlog().await.unwrap_err().reason, "Away");

    queue.0.lock().is_away = false;
    assert!(next(&leases).await.is_none());
    leases.acknowledge(receipt);
    sleep(seconds(1)).await;
    assert_eq!(leases.backlog().await.unwrap(), [(0, 0)]);
}

#[tokio::test(start_paused = true)]
async fn a_group_runs_in_order_beside_other_groups() {
    let queue = Queue::of(4);
    queue.0.lock().groups = Some(2);
    let leases = queue.subscribe(4, 0);
    let (first, second) = (next(&leases).await.unwrap(), next(&leases).await.unwrap());
    assert_eq!([first.0, second.0], ["0", "1"]);
    assert!(next(&leases).await.is_none());
    leases.acknowledge(second.1);
    assert_eq!(next(&leases).await.unwrap().0, "3");
}

#[tokio::test(start_paused = true)]
async fn large_messages_are_not_read_far_ahead() {
    let queue = Queue::of(100);
    queue.0.lock().body = vec![0; 2 << 20].into();
    let _leases = queue.subscribe(1, 50);
    sleep(seconds(60)).await;
    assert_eq!(queue.lent(), 4);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn outages_neither_lose_nor_repeat_a_message(
        concurrent in 1..4_usize,
        read_ahead in 0..6_usize,
        outages in proptest::collection::vec((0..40_u64, 0..90_u64), 0..6),
        call_seconds in 0..50_u64,
    ) {
        let (mut ran, left) = on_paused_clock(async {
            let (queue, mut ran) = (Queue::of(12), Vec::new());
            let leases = queue.subscribe(concurrent, read_ahead);
            let weather = async {
                for (calm, outage) in outages {
                    sleep(seconds(calm)).await;
                    queue.0.lock().is_away = true;
                    sleep(seconds(outage)).await;
                    queue.0.lock().is_away = false;
                }
            };
            let calls = async {
                while let Some((id, receipt)) = next(&leases).await {
                    sleep(seconds(call_seconds)).await;
                    ran.push(id.parse::<u32>().unwrap());
                    leases.acknowledge(receipt);
                }
            };
            tokio::join!(weather, calls);
            let left = queue.0.lock().messages.len();
            (ran, left)
        });
        ran.sort_unstable();
        prop_assert_eq!((ran, left), (Vec::from_iter(0..12), 0));
    }
}
