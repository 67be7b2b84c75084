//! Requests to a pod's port. Unlike the API server's proxy, this passes firewalls and NetworkPolicies.

use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Error, Result};
use bytes::Bytes;
use fissile_wire::signing::{SECRET_KEY, SECRET_NAME, Signer};
use http::{HeaderValue, Request, Response, header::HOST};
use http_body_util::Empty;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::{Api, ResourceExt};
use tokio::time::{sleep, timeout};

use super::api;
use crate::cluster::Cluster;

/// Longer than a router lets a call wait for a pod.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(90);
const CLOSING_TIME: Duration = Duration::from_secs(2);

/// The key that Fission and Fissile share. Older releases of Fission have none, and ask for no signature.
pub async fn signer(cluster: &Cluster, namespace: &str) -> Result<Option<Signer>> {
    let secret = api::find::<Secret>(cluster, Some(namespace), SECRET_NAME).await?;
    Ok(secret.and_then(|secret| Some(Signer::new(&secret.data?.get(SECRET_KEY)?.0))))
}

pub async fn send(
    cluster: &Cluster,
    (pod, port): (&Pod, u16),
    signer: Option<&Signer>,
    mut request: Request<Empty<Bytes>>,
) -> Result<Response<Incoming>> {
    let exchange = async {
        let pods = Api::<Pod>::namespaced(cluster.client(), &pod.namespace().unwrap_or_default());
        let mut forwarder = pods.portforward(&pod.name_any(), &[port]).await?;
        let stream = forwarder.take_stream(port).context("the port was not forwarded")?;
        let failure = forwarder.take_error(port).context("the port was not forwarded")?;
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(async move {
            let _ = connection.await;
            sleep(CLOSING_TIME).await;
            forwarder.abort();
        });
        request.headers_mut().insert(HOST, HeaderValue::from_static("localhost"));
        if let Some(signer) = signer {
            let (method, uri) = (request.method().clone(), request.uri().to_string());
            let now = UNIX_EPOCH + Duration::from_secs(api::now(cluster).await?.as_second().unsigned_abs());
            signer.sign(&method, &uri, b"", now, request.headers_mut());
        }
        match sender.send_request(request).await {
            Ok(response) => Ok(response),
            // The node knows the cause, such as that nothing listens on the port.
            Err(error) => Err(timeout(CLOSING_TIME, failure).await.ok().flatten().map_or(error.into(), Error::msg)),
        }
    };
    let answer = timeout(ANSWER_TIMEOUT, exchange).await.context("no answer came").flatten();
    answer.with_context(|| format!("cannot reach port {port} of {}", api::title(pod)))
}
