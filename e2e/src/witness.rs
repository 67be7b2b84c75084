//! A function whose calls the test sees and answers, whichever pod gets them.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use parking_lot::Mutex;

use crate::{Namespace, Value, cluster::NODE, eventually, json, manifest, wait_count};

#[derive(Clone, Debug)]
pub struct Call {
    pub request: Value,
    pub began: Instant,
    pub ended: Option<Instant>,
}

impl Call {
    pub fn header(&self, name: &str) -> &str {
        self.request["headers"][name].as_str().unwrap_or_default()
    }

    pub fn body(&self) -> &str {
        self.request["body"].as_str().unwrap()
    }

    /// The event's `ce-time`.
    pub fn time(&self) -> jiff::Timestamp {
        self.header("ce-time").parse().unwrap()
    }

    pub fn is_from(&self, trigger: &str) -> bool {
        self.header("ce-source").ends_with(&format!("/{trigger}"))
    }
}

pub struct Witness {
    /// Where the test listens for calls.
    pub address: String,
    code: String,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Witness {
    /// Applies a pool and the Function `witness`. `answer` gives each call's status, and may take its time.
    pub fn new(namespace: &Namespace, answer: impl Fn(&Call) -> u16 + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind((NODE, 0)).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let code = include_str!("witness.py").replace("TEST_ADDRESS", &address);
        let mut function = manifest::function("witness");
        manifest::merge(&mut function["spec"], json!({"requestsPerPod": 16, "concurrency": 1}));
        namespace.apply(json!([manifest::environment(1), manifest::package("witness", &code), function]));

        let (calls, answer) = (Arc::<Mutex<Vec<Call>>>::default(), Arc::new(answer));
        let noted = calls.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (calls, answer) = (noted.clone(), answer.clone());
                thread::spawn(move || attend(socket, &calls, &*answer));
            }
        });
        Self { address, code, calls }
    }

    /// Gives the function new code, with which every call seems to have this header.
    pub fn add_header(&self, namespace: &Namespace, name: &str) {
        let changed = self.code.replace("\"headers\": headers", &format!("\"headers\": headers | {{{name:?}: 'yes'}}"));
        namespace.apply(manifest::package("witness", changed));
    }

    /// A trigger's calls so far, in the order in which they began.
    pub fn calls(&self, trigger: &str) -> Vec<Call> {
        self.calls.lock().iter().filter(|call| call.is_from(trigger)).cloned().collect()
    }

    #[track_caller]
    pub fn wait(&self, trigger: &str, count: usize) -> Vec<Call> {
        wait_count(count, &format!("calls from {trigger}"), || self.calls(trigger))
    }

    #[track_caller]
    pub fn wait_body(&self, trigger: &str, words: &str) -> Call {
        eventually(&format!("a call from {trigger} with {words:?}"), || {
            let calls = self.calls(trigger);
            calls.iter().find(|call| call.body().contains(words)).cloned().ok_or(format!("{} calls", calls.len()))
        })
    }
}

fn attend(mut socket: TcpStream, calls: &Mutex<Vec<Call>>, answer: &dyn Fn(&Call) -> u16) -> Option<()> {
    let line = BufReader::new(&socket).lines().next()?.ok()?;
    let call = Call { request: serde_json::from_str(&line).ok()?, began: Instant::now(), ended: None };
    let place = {
        let mut calls = calls.lock();
        calls.push(call.clone());
        calls.len() - 1
    };
    let status = answer(&call);
    calls.lock()[place].ended = Some(Instant::now());
    writeln!(socket, "{status}").ok()
}

#[track_caller]
pub fn assert_one_at_a_time(calls: &[Call]) {
    let overlap = calls.windows(2).find(|pair| pair[0].ended.is_none_or(|ended| ended > pair[1].began));
    assert!(overlap.is_none(), "{overlap:#?}");
}
