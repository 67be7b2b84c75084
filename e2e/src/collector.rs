//! An OpenTelemetry Collector on the node's address, and the spans that it has taken.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::cluster::{NODE, repository};
use crate::{Server, eventually, free_port, run};

/// It takes spans only with `Authorization: Bearer` and this.
pub const TOKEN: &str = "open-sesame";

pub struct Collector {
    server: Option<Server>,
    pub grpc_port: u16,
    pub http_port: u16,
    folder: TempDir,
}

#[derive(Clone, Debug)]
pub struct Span {
    pub service: String,
    pub name: String,
    pub trace_id: String,
    pub id: String,
    pub parent: String,
    pub attributes: BTreeMap<String, String>,
}

impl Collector {
    /// It has its ports and its certificate, and does not run yet.
    pub fn stopped() -> Self {
        let folder = TempDir::new().unwrap();
        let script = repository().join("e2e/testbed/brokers/start");
        run(Command::new(script).current_dir(folder.path()).args(["certificates", NODE])).ok();
        Self { server: None, grpc_port: free_port(), http_port: free_port(), folder }
    }

    /// With TLS, it also asks for a client's certificate.
    pub fn start(&mut self, with_tls: bool) {
        let mut command = Command::new("testbed-collector");
        for file in std::iter::once("config.yaml").chain(with_tls.then_some("tls.yaml")) {
            command.arg("--config").arg(repository().join("e2e/testbed/collector").join(file));
        }
        command.current_dir(self.folder.path()).env("TOKEN", TOKEN).env("SPANS_FILE", "spans.json");
        command.env("GRPC_ADDRESS", format!("{NODE}:{}", self.grpc_port));
        command.env("HTTP_ADDRESS", format!("{NODE}:{}", self.http_port));
        self.server = Some(Server::start(&mut command, self.http_port));
    }

    pub fn kill(&mut self) {
        self.server = None;
    }

    /// `spans.json`, `ca.crt`, or `node.crt` and `node.key`, which also serve a client.
    pub fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap_or_default()
    }

    pub fn spans(&self) -> Vec<Span> {
        let mut all = Vec::new();
        // The last line may be half written.
        for batch in self.file("spans.json").lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
            for group in items(&batch["resourceSpans"]) {
                let service = &attributes(&group["resource"])["service.name"];
                all.extend(items(&group["scopeSpans"]).flat_map(|scope| items(&scope["spans"])).map(|span| Span {
                    service: service.clone(),
                    name: text(&span["name"]),
                    trace_id: text(&span["traceId"]),
                    id: text(&span["spanId"]),
                    parent: text(&span["parentSpanId"]),
                    attributes: attributes(span),
                }));
            }
        }
        all
    }

    /// Waits for a trace with a line of descent through spans of these names, and gives them, the oldest first.
    #[track_caller]
    pub fn wait_line(&self, trace_id: &str, names: &[&str]) -> Vec<Span> {
        eventually(&format!("the spans {names:#?}"), || {
            let trace: Vec<_> = self.spans().into_iter().filter(|span| span.trace_id == trace_id).collect();
            let parent = |child: &&Span| trace.iter().find(|span| span.id == child.parent);
            let mut lines = trace.iter().map(|last| {
                let line: Vec<_> = std::iter::successors(Some(last), parent).take(names.len()).collect();
                line.into_iter().rev().cloned().collect::<Vec<_>>()
            });
            let found = lines.find(|line| line.iter().map(|span| &span.name).eq(names));
            found.ok_or_else(|| trace.iter().map(|it| format!("\n{} < {} {}", it.id, it.parent, it.name)).collect())
        })
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn attributes(owner: &Value) -> BTreeMap<String, String> {
    let value = |typed: &Value| typed.as_object().and_then(|it| it.values().next()).map(text).unwrap_or_default();
    items(&owner["attributes"]).map(|pair| (text(&pair["key"]), value(&pair["value"]))).collect()
}
