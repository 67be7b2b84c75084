//! The port that Prometheus and the kubelet ask: `/metrics`, `/healthz` and `/readyz`.

use std::{convert::Infallible, sync::Arc};

use bytes::Bytes;
use http::{HeaderValue, Request, Response, StatusCode, header::CONTENT_TYPE};
use http_body_util::Full;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use prometheus::{Registry, TEXT_FORMAT, TextEncoder};
use tokio::net::TcpListener;

use crate::process::accept;

/// Serves until dropped. `ready` gives the reason why the process should get no traffic, if any.
pub async fn serve(
    listener: TcpListener,
    registry: Registry,
    ready: impl Fn() -> Result<(), String> + Send + Sync + 'static,
) -> Infallible {
    let ready = Arc::new(ready);
    loop {
        let (socket, _) = accept(&listener).await;
        let (registry, ready) = (registry.clone(), ready.clone());
        let service = service_fn(move |request: Request<_>| {
            let response = match request.uri().path() {
                "/metrics" => metrics(&registry),
                "/healthz" => text(StatusCode::OK, "ok\n"),
                "/readyz" => match ready() {
                    Ok(()) => text(StatusCode::OK, "ok\n"),
                    Err(reason) => text(StatusCode::SERVICE_UNAVAILABLE, reason),
                },
                _ => text(StatusCode::NOT_FOUND, "not found\n"),
            };
            std::future::ready(Ok::<_, Infallible>(response))
        });
        tokio::spawn(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(socket), service));
    }
}

fn metrics(registry: &Registry) -> Response<Full<Bytes>> {
    match TextEncoder::new().encode_to_string(&registry.gather()) {
        Ok(page) => {
            let mut response = text(StatusCode::OK, page);
            response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(TEXT_FORMAT));
            response
        }
        Err(error) => text(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
    }
}

/// A plain answer.
pub fn text(status: StatusCode, body: impl Into<Bytes>) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    response
}
