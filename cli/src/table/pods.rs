//! The table of pods.

use anyhow::Result;
use fissile_crds::labels;
use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use kube::ResourceExt;
use serde_json::Value;

use super::{Format, print, print_rows};
use crate::object;

const HEADINGS: [&str; 7] = ["NAME", "NAMESPACE", "READY", "STATUS", "IP", "EXECUTORTYPE", "MANAGED"];

pub fn print_pods(pods: Vec<Value>, format: Format) -> Result<()> {
    let rows = object::read_all(&pods)?.into_iter().map(row).collect();
    print(pods, format, |_| print_rows(&HEADINGS, rows))
}

fn row(mut pod: Pod) -> Vec<String> {
    let state = pod_state(&pod);
    let status = pod.status.take().unwrap_or_default();
    let ready = status.container_statuses.iter().flatten().filter(|container| container.ready).count();
    let label = |key| pod.labels().get(key).cloned().unwrap_or_default();
    vec![
        pod.name_any(),
        pod.namespace().unwrap_or_default(),
        format!("{ready}/{}", pod.spec.as_ref().map_or(0, |spec| spec.containers.len())),
        state,
        status.pod_ip.unwrap_or_default(),
        label(labels::EXECUTOR_TYPE),
        label(labels::MANAGED),
    ]
}

/// In one word, as `kubectl` says it.
pub fn pod_state(pod: &Pod) -> String {
    if pod.metadata.deletion_timestamp.is_some() {
        return "Terminating".to_owned();
    }
    let Some(status) = &pod.status else { return String::new() };
    let trouble = status.container_statuses.iter().flatten().find_map(why_not_running);
    trouble.or(status.phase.clone()).unwrap_or_default()
}

fn why_not_running(container: &ContainerStatus) -> Option<String> {
    let state = container.state.clone()?;
    state.waiting.and_then(|waiting| waiting.reason).or(state.terminated.and_then(|ended| ended.reason))
}
