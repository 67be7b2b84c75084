//! Reading, writing and awaiting the objects of one namespace.

use std::fmt::Display;

use parking_lot::Mutex;
use serde_json::Value;

use crate::command::kubectl_command;
use crate::{Outcome, Request, Response, eventually, kubectl, run, run_with_input};

/// The test bed's `kubectl proxy`. Reads go through it, because starting `kubectl` for each costs a tenth of a second.
const API: &str = "http://127.0.0.1:6444";

/// A `kind` is anything that `kubectl get` takes: `Function`, `functions` or `fn`.
#[derive(Clone, Debug)]
pub struct Objects {
    pub name: String,
}

impl Objects {
    pub fn of(namespace: &str) -> Self {
        Self { name: namespace.to_owned() }
    }

    pub fn kubectl(&self, arguments: &[&str]) -> Outcome {
        run(kubectl_command().args(["-n", &self.name]).args(arguments))
    }

    /// Applies YAML, or JSON (an object, or an array of them). Gives the admission warnings.
    #[track_caller]
    pub fn apply(&self, manifest: impl Display) -> String {
        let outcome = self.try_apply(manifest);
        assert!(outcome.succeeded(), "apply failed: {}", outcome.stderr);
        outcome.stderr
    }

    pub fn try_apply(&self, manifest: impl Display) -> Outcome {
        let mut text = manifest.to_string();
        if text.starts_with('[') {
            text = format!(r#"{{"apiVersion": "v1", "kind": "List", "items": {text}}}"#);
        }
        run_with_input(kubectl_command().args(["-n", &self.name, "apply", "-f", "-"]), &text)
    }

    /// A JSON merge patch.
    #[track_caller]
    pub fn patch(&self, kind: &str, name: &str, patch: Value) {
        let request = Request::new("PATCH", format!("{}/{name}", self.collection(kind)));
        request.header("content-type", "application/merge-patch+json").body(patch.to_string()).send().ok();
    }

    /// Asks for the deletion, and does not wait for it.
    #[track_caller]
    pub fn delete(&self, kind: &str, name: &str) {
        self.kubectl(&["delete", "--wait=false", kind, name]).ok();
    }

    #[track_caller]
    pub fn get(&self, kind: &str, name: &str) -> Value {
        self.find(kind, name).unwrap_or_else(|| panic!("no {kind} {name} in {}", self.name))
    }

    #[track_caller]
    pub fn find(&self, kind: &str, name: &str) -> Option<Value> {
        let response = read(format!("{}/{name}", self.collection(kind)));
        (response.status != 404).then(|| serde_json::from_str(&response.ok()).unwrap())
    }

    /// The objects that match a label selector, which may be empty.
    #[track_caller]
    pub fn list(&self, kind: &str, selector: &str) -> Vec<Value> {
        let url = format!("{}?labelSelector={}", self.collection(kind), selector.replace(' ', "%20"));
        let mut list: Value = serde_json::from_str(&read(url).ok()).unwrap();
        serde_json::from_value(list["items"].take()).unwrap()
    }

    /// The pods that match a label selector and are not being deleted.
    pub fn pods(&self, selector: &str) -> Vec<Value> {
        let mut pods = self.list("pods", selector);
        pods.retain(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        pods
    }

    /// The log lines of all containers of the pods that match a label selector.
    pub fn logs(&self, selector: &str) -> String {
        self.kubectl(&["logs", "--all-containers", "--tail=-1", "--ignore-errors", "-l", selector]).stdout
    }

    /// `Reason: message` of each Event about the objects called `name`, a line each.
    pub fn events(&self, name: &str) -> String {
        let events = self.list("events", "");
        let about = events.iter().filter(|event| event["involvedObject"]["name"] == name);
        about.map(|event| format!("{}: {}\n", text(&event["reason"]), text(&event["message"]))).collect()
    }

    /// Waits until an object exists and passes `test`, and gives it.
    #[track_caller]
    pub fn wait_for(&self, kind: &str, name: &str, what: &str, test: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("{kind} {name}: {what}"), || match self.find(kind, name) {
            Some(object) if test(&object) => Ok(object),
            Some(object) => Err(format!("status {}", object["status"])),
            None => Err("no such object".into()),
        })
    }

    /// Waits for `Ready=True` about the current generation, and gives the object.
    #[track_caller]
    pub fn wait_ready(&self, kind: &str, name: &str) -> Value {
        self.wait_for(kind, name, "Ready", |object| condition(object, "Ready")["status"] == "True")
    }

    /// Waits for `Ready` to have this reason, and gives its message.
    #[track_caller]
    pub fn wait_reason(&self, kind: &str, name: &str, reason: &str) -> String {
        let object = self.wait_for(kind, name, reason, |object| condition(object, "Ready")["reason"] == reason);
        text(&condition(&object, "Ready")["message"]).to_owned()
    }

    /// Waits for `Ready=False` with a message that holds `words`, and gives the message.
    #[track_caller]
    pub fn wait_not_ready(&self, kind: &str, name: &str, words: &str) -> String {
        let object = self.wait_for(kind, name, &format!("Ready=False with {words:?}"), |object| {
            let ready = condition(object, "Ready");
            ready["status"] == "False" && text(&ready["message"]).contains(words)
        });
        text(&condition(&object, "Ready")["message"]).to_owned()
    }

    #[track_caller]
    pub fn wait_gone(&self, kind: &str, name: &str) {
        eventually(&format!("{kind} {name} to go"), || match self.find(kind, name) {
            Some(object) => Err(object["metadata"].to_string()),
            None => Ok(()),
        });
    }

    /// Waits until exactly `count` pods match a label selector, all of them Ready, and gives them.
    #[track_caller]
    pub fn wait_pods(&self, selector: &str, count: usize) -> Vec<Value> {
        eventually(&format!("{count} ready pods with {selector}"), || {
            let pods = self.pods(selector);
            let ready = pods.iter().filter(|pod| condition(pod, "Ready")["status"] == "True").count();
            if (pods.len(), ready) == (count, count) {
                Ok(pods)
            } else {
                Err(format!("{ready} of {} ready", pods.len()))
            }
        })
    }

    fn collection(&self, kind: &str) -> String {
        let Resource { version, plural, namespaced } = Resource::named(kind);
        let root = if version == "v1" { "api" } else { "apis" };
        let scope = if namespaced { format!("/namespaces/{}", self.name) } else { String::new() };
        format!("{API}/{root}/{version}{scope}/{plural}")
    }
}

/// A busy API server asks its clients to try again, which says nothing of the platform.
#[track_caller]
fn read(url: String) -> Response {
    eventually(&format!("the API server to answer {url}"), || match Request::get(&url).try_send()? {
        response if response.status == 429 || response.status >= 500 => Err(response.summary()),
        response => Ok(response),
    })
}

/// An object's condition of this type. `Null` if there is none, or if it is about an older generation.
pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    let generation = object["metadata"]["generation"].as_i64();
    let is_current =
        |condition: &Value| condition["observedGeneration"].as_i64().is_none_or(|seen| Some(seen) >= generation);
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == kind && is_current(condition)).unwrap_or(&Value::Null)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

struct Resource {
    version: String,
    plural: String,
    namespaced: bool,
}

impl Resource {
    fn named(name: &str) -> Self {
        static TABLE: Mutex<String> = Mutex::new(String::new());
        let mut table = TABLE.lock();
        Self::find(&table, name).unwrap_or_else(|| {
            *table = kubectl(&["api-resources", "--no-headers"]).stdout;
            Self::find(&table, name).unwrap_or_else(|| panic!("the cluster serves no kind {name}"))
        })
    }

    fn find(table: &str, name: &str) -> Option<Self> {
        table.lines().find_map(|line| {
            let columns: Vec<_> = line.split_whitespace().collect();
            let [plural, short_names @ .., version, namespaced, kind] = &columns[..] else { return None };
            let mut names = short_names.iter().flat_map(|names| names.split(',')).chain([*plural, *kind]);
            names.any(|known| known.eq_ignore_ascii_case(name)).then(|| Self {
                version: (*version).to_owned(),
                plural: (*plural).to_owned(),
                namespaced: *namespaced == "true",
            })
        })
    }
}
