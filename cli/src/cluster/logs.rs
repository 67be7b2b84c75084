//! The output of a function's pods.

use anyhow::Result;
use fissile_crds::{Environment, Function, labels};
use futures::stream::{self, BoxStream, StreamExt};
use http::Request;
use http_body_util::BodyExt;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::client::Body;
use serde::Serialize;
use serde_json::Value;

use super::{Cluster, core_path, refusal};
use crate::object;
use crate::resource::escaped;

const SIDECAR: &str = "fetcher";
/// A longer line is printed in pieces.
const LINE_LIMIT: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Line {
    pub time: Timestamp,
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

/// The pods that hold a function. A pod of an `infinite` Environment holds many of its functions, and bears no name.
/// Without a `version`, those of all its versions are among them.
pub async fn pods_of(cluster: &Cluster, function: &Function, version: Option<&str>) -> Result<Vec<Value>> {
    let mut pods = pods_labelled(cluster, labels::FUNCTION_UID, function).await?;
    pods.retain(|pod| version.is_none_or(|version| has_label(pod, labels::FUNCTION_VERSION, version)));
    if pods.is_empty()
        && let Some(shared) = shared_environment(cluster, function).await?
    {
        return pods_of_environment(cluster, &shared).await;
    }
    Ok(pods)
}

/// The function's Environment, if that is `infinite`.
pub async fn shared_environment(cluster: &Cluster, function: &Function) -> Result<Option<Environment>> {
    let Some(name) = function.environment_name() else { return Ok(None) };
    let found = cluster.find_as::<Environment>(&function.namespace().unwrap_or_default(), name).await;
    match found {
        // The right to read pods' logs is enough for a function that has its own pods.
        Err(error) if super::refused_with(&error, http::StatusCode::FORBIDDEN) => Ok(None),
        found => Ok(found?.filter(Environment::is_infinite)),
    }
}

pub async fn pods_of_environment(cluster: &Cluster, environment: &Environment) -> Result<Vec<Value>> {
    pods_labelled(cluster, labels::ENVIRONMENT_UID, environment).await
}

/// The pods whose `label` holds the UID of `owner`.
async fn pods_labelled(cluster: &Cluster, label: &str, owner: &(impl ResourceExt + Sync)) -> Result<Vec<Value>> {
    let path = core_path(&owner.namespace().unwrap_or_default(), "pods");
    let selector = format!("{label}={}", owner.uid().unwrap_or_default());
    cluster.read_all(&path, Some(("labelSelector", &selector))).await
}

pub fn has_label(pod: &Value, label: &str, value: &str) -> bool {
    object::metadata(pod).labels.is_some_and(|labels| labels.get(label).is_some_and(|given| given == value))
}

/// The user's containers that have started.
pub fn sources(pod: &Pod) -> impl Iterator<Item = Source> {
    let statuses = pod.status.iter().flat_map(|status| status.container_statuses.iter().flatten());
    statuses.filter(|status| status.name != SIDECAR).filter_map(|status| {
        Some(Source {
            namespace: pod.namespace()?,
            pod: pod.name_any(),
            container: status.name.clone(),
            id: status.container_id.clone().filter(|id| !id.is_empty())?,
        })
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
        let (pod, mut pending, mut time) = (self.pod.clone(), Vec::new(), Timestamp::default());
        // The added newline ends a last line that has none.
        let chunks = response.into_body().into_data_stream().chain(stream::iter([Ok("\n".into())]));
        let lines = chunks.flat_map(move |chunk| {
            stream::iter(match chunk {
                Ok(chunk) => {
                    pending.extend_from_slice(&chunk);
                    take_lines(&mut pending, &pod, &mut time).into_iter().map(Ok).collect()
                }
                Err(error) => vec![Err(error.into())],
            })
        });
        Ok(lines.boxed())
    }
}

/// `time` is that of the last line, which the later pieces of a long one get too.
fn take_lines(pending: &mut Vec<u8>, pod: &str, time: &mut Timestamp) -> Vec<Line> {
    let whole = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
    let taken: Vec<u8> = pending.drain(..if pending.len() > LINE_LIMIT { pending.len() } else { whole }).collect();
    let line = |line: &str| {
        let stamped = line.split_once(' ').and_then(|(time, text)| Some((time.parse().ok()?, text)));
        let text;
        (*time, text) = stamped.unwrap_or((*time, line));
        Line { time: *time, pod: pod.to_owned(), text: text.to_owned() }
    };
    String::from_utf8_lossy(&taken).lines().filter(|line| !line.is_empty()).map(line).collect()
}
