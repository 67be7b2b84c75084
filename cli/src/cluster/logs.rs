//! The output of a function's pods.

use anyhow::Result;
use fissile_crds::labels;
use futures::stream::{self, BoxStream, StreamExt};
use http::Request;
use http_body_util::BodyExt;
use kube::client::Body;
use serde_json::Value;

use super::{Cluster, core_path, escaped, refusal};
use crate::json::Fields;

const SIDECAR: &str = "fetcher";
/// A longer line is printed in pieces.
const LINE_LIMIT: usize = 1 << 20;

pub struct Line {
    /// RFC 3339 with nine decimals, as the kubelet writes it, so that it sorts as text.
    pub time: String,
    pub pod: String,
    pub text: String,
}

/// One container that may have printed something.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Source {
    namespace: String,
    pub pod: String,
    container: String,
    /// A container that restarts is a new source.
    id: String,
}

/// The pods that hold a function. A pod of an `infinite` Environment holds all of its functions, and bears no name.
pub async fn pods_of(cluster: &Cluster, function: &Value) -> Result<Vec<Value>> {
    let path = core_path(function.namespace(), "pods");
    let selector = format!("{}={}", labels::FUNCTION_UID, function.text("metadata.uid"));
    let pods = cluster.read_all(&path, Some(("labelSelector", &selector))).await?;
    let environment = function.text("spec.environment.name");
    if !pods.is_empty() || environment.is_empty() {
        return Ok(pods);
    }
    match cluster.find(crate::kind::Kind::Environment, function.namespace(), environment).await? {
        Some(shared) if shared.text("spec.allowedFunctionsPerContainer") == "infinite" => {
            pods_of_environment(cluster, &shared).await
        }
        _ => Ok(pods),
    }
}

pub async fn pods_of_environment(cluster: &Cluster, environment: &Value) -> Result<Vec<Value>> {
    let selector = format!("{}={}", labels::ENVIRONMENT_UID, environment.text("metadata.uid"));
    cluster.read_all(&core_path(environment.namespace(), "pods"), Some(("labelSelector", &selector))).await
}

pub fn sources(pod: &Value) -> impl Iterator<Item = Source> {
    let has_started = |status: &&Value| status.text("name") != SIDECAR && !status.text("containerID").is_empty();
    pod.items("status.containerStatuses").iter().filter(has_started).map(|status| Source {
        namespace: pod.namespace().to_owned(),
        pod: pod.name().to_owned(),
        container: status.text("name").to_owned(),
        id: status.text("containerID").to_owned(),
    })
}

impl Source {
    /// `query` holds further options of the API's `log`, each led by `&`.
    pub async fn lines(&self, cluster: &Cluster, query: &str) -> Result<BoxStream<'static, Result<Line>>> {
        let (pods, container) = (core_path(&self.namespace, "pods"), escaped(&self.container));
        let path = format!("{pods}/{}/log?container={container}&timestamps=true{query}", self.pod);
        let response = cluster.send(Request::get(path).body(Body::empty())?).await?;
        if !response.status().is_success() {
            return Err(refusal(response).await.into());
        }
        let (pod, mut pending) = (self.pod.clone(), Vec::new());
        // The added newline ends a last line that has none.
        let chunks = response.into_body().into_data_stream().chain(stream::iter([Ok("\n".into())]));
        let lines = chunks.flat_map(move |chunk| {
            stream::iter(match chunk {
                Ok(chunk) => {
                    pending.extend_from_slice(&chunk);
                    take_lines(&mut pending, &pod).into_iter().map(Ok).collect()
                }
                Err(error) => vec![Err(error.into())],
            })
        });
        Ok(lines.boxed())
    }
}

fn take_lines(pending: &mut Vec<u8>, pod: &str) -> Vec<Line> {
    let whole = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
    let taken: Vec<u8> = pending.drain(..if pending.len() > LINE_LIMIT { pending.len() } else { whole }).collect();
    let line = |line: &str| {
        let (time, text) = line.split_once(' ').unwrap_or(("", line));
        Line { time: time.to_owned(), pod: pod.to_owned(), text: text.to_owned() }
    };
    String::from_utf8_lossy(&taken).lines().filter(|line| !line.is_empty()).map(line).collect()
}
