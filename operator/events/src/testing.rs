//! Stand-ins shared by the unit tests, which run on a paused clock.

use std::{sync::Arc, time::Duration};

use fissile_delivery::Call;
use fissile_wire::state::{self, api::Problem};
use futures::{FutureExt, future::BoxFuture};
use http::StatusCode;
use jiff::Timestamp;
use parking_lot::Mutex;
use proptest::test_runner::{Config, RngSeed};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    dead_letters::{DeadLetters, Keeper, Letter},
    deliverer::{Deliverer, Outlets},
    metrics::Metrics,
    progress::Progress,
};
use fissile_delivery::{Answer, Attempt, FailedAttempt, Policy, Transport};

/// So many seconds after every test trigger's creation.
pub fn at(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + seconds).unwrap()
}

pub fn trigger<K: kube::Resource<DynamicType = ()> + DeserializeOwned>(mut spec: Value) -> K {
    spec["functionref"] = json!({"type": "name", "name": "report"});
    let metadata =
        json!({"name": "trigger", "namespace": "shop", "uid": "uid", "generation": 1, "creationTimestamp": at(0)});
    let object = json!({"apiVersion": K::api_version(&()), "kind": K::kind(&()), "metadata": metadata, "spec": spec});
    serde_json::from_value(object).unwrap()
}

pub fn seeded(cases: u32) -> Config {
    Config { rng_seed: RngSeed::Fixed(6), cases, failure_persistence: None, ..Config::default() }
}

pub fn on_paused_clock<T>(test: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap().block_on(test)
}

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub fn answers(status: u16) -> Attempt {
    match StatusCode::from_u16(status).unwrap() {
        status if status.is_success() => {
            Attempt::Succeeded(Answer { status, body: "answer".into(), ..Answer::default() })
        }
        status => Attempt::Failed(FailedAttempt {
            status: Some(status),
            cause: format!("answered {}", status.as_u16()),
            excerpt: "no\r\nway".into(),
            request_id: "request".into(),
        }),
    }
}

pub fn unreachable() -> Attempt {
    Attempt::Undelivered("no router".into())
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub call: Call,
    /// Since the function was made.
    pub began: Duration,
    pub ended: Duration,
    pub result: Attempt,
}

impl Seen {
    pub fn header(&self, name: &str) -> &str {
        self.call.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn succeeded(&self) -> bool {
        matches!(self.result, Attempt::Succeeded(_))
    }
}

/// Given a call and the time, says how long it takes and how it ends.
type Behaviour = dyn FnMut(&Call, Duration) -> (Duration, Attempt) + Send;

pub struct FakeFunction {
    pub made: Instant,
    behaviour: Mutex<Box<Behaviour>>,
    seen: Mutex<Vec<Seen>>,
}

impl FakeFunction {
    pub fn new(behaviour: impl FnMut(&Call, Duration) -> (Duration, Attempt) + Send + 'static) -> Arc<Self> {
        Arc::new(Self { made: Instant::now(), behaviour: Mutex::new(Box::new(behaviour)), seen: Mutex::default() })
    }

    /// Ends its calls at once as `script` says, and with 200 after that.
    pub fn scripted(script: impl IntoIterator<Item = Attempt>) -> Arc<Self> {
        let mut script = script.into_iter().collect::<Vec<_>>().into_iter();
        Self::new(move |_, _| (Duration::ZERO, script.next().unwrap_or(answers(200))))
    }

    pub fn deliverer(self: &Arc<Self>) -> Deliverer {
        let meters = Metrics::new(&prometheus::Registry::new()).unwrap().of(&fissile_crds::TimeTrigger::default());
        let outlets = Outlets { transport: self.clone(), dead_letters: None };
        Deliverer::new(
            outlets,
            "Kind/trigger".into(),
            Arc::new(Progress::new(meters, || ())),
            Policy::notification(None),
        )
    }

    /// In the order in which they began.
    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().clone()
    }
}

impl Transport for FakeFunction {
    fn attempt(&self, call: Call, _keep_body: bool) -> BoxFuture<'_, Attempt> {
        let began = self.made.elapsed();
        let (takes, result) = self.behaviour.lock()(&call, began);
        self.seen.lock().push(Seen { call, began, ended: began + takes, result: result.clone() });
        tokio::time::sleep(takes).map(|()| result).boxed()
    }
}

/// A `state` service that refuses letters with a status until it is told otherwise.
#[derive(Default)]
pub struct FakeKeeper {
    pub refusal: Mutex<Option<StatusCode>>,
    /// What it is asked meanwhile times out.
    pub is_silent: Mutex<bool>,
    pub kept: Mutex<Vec<Letter>>,
}

impl FakeKeeper {
    pub fn serving(deliverer: &mut Deliverer, refusal: Option<StatusCode>) -> Arc<Self> {
        let keeper = Arc::new(Self { refusal: refusal.into(), ..Self::default() });
        deliverer.outlets.dead_letters = Some(DeadLetters::new(keeper.clone(), Default::default(), Default::default()));
        keeper
    }
}

impl Keeper for FakeKeeper {
    fn keep<'a>(&'a self, letter: &'a Letter) -> BoxFuture<'a, Result<(), state::Error>> {
        if *self.is_silent.lock() {
            return tokio::time::sleep(seconds(5)).map(|()| Err(state::Error::Unreachable("silence".into()))).boxed();
        }
        let problem = Problem { error: "no".into(), code: "no".into() };
        let refusal = self.refusal.lock().map(|status| state::Error::Refused { status, problem });
        self.kept.lock().extend(refusal.is_none().then(|| letter.clone()));
        std::future::ready(refusal.map_or(Ok(()), Err)).boxed()
    }
}
