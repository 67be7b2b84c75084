//! The HTTP server that `serve` and `console` share.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use futures::stream::{self, LocalBoxStream};
use futures::{Stream, StreamExt};
use http::header::{CACHE_CONTROL, CONTENT_TYPE, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::{BodyExt, Either, Full, LengthLimitError, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use serde_json::Value;
use tokio::net::TcpListener;

use crate::cluster::ApiError;
use crate::output;

const MAX_CONNECTIONS: usize = 256;
const BODY_LIMIT: usize = 2 << 20;
const READ_TIMEOUT: Duration = Duration::from_secs(30);

type Body = Either<Full<Bytes>, StreamBody<LocalBoxStream<'static, Result<Frame<Bytes>, Infallible>>>>;
pub type Answer = Response<Body>;

/// Never returns. All connections are served in the caller's task, since the futures of commands are not `Send`.
pub async fn serve(listener: TcpListener, answer: impl AsyncFn(Request<Incoming>) -> Result<Answer>) -> Result<()> {
    let respond = async |request: Request<Incoming>| {
        let line = format!("{} {}", request.method(), request.uri().path());
        let response = answer(request).await.unwrap_or_else(|error| failure(&error));
        output::aside(2, &format_args!("{line}: {}", response.status()));
        Ok::<_, Infallible>(response)
    };
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT);
    let sockets = stream::repeat(()).then(|()| fissile_process::accept(&listener));
    let connections = sockets.for_each_concurrent(MAX_CONNECTIONS, async |(socket, _)| {
        // A caller that breaks its connection off is not there to be told.
        let _ = http.serve_connection(TokioIo::new(socket), service_fn(&respond)).await;
    });
    connections.await;
    Ok(())
}

pub async fn read(body: Incoming) -> Result<Bytes> {
    match tokio::time::timeout(READ_TIMEOUT, Limited::new(body, BODY_LIMIT).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            Err(refuse(StatusCode::PAYLOAD_TOO_LARGE, format!("a body is at most {BODY_LIMIT} bytes")))
        }
        _ => Err(refuse(StatusCode::REQUEST_TIMEOUT, "the body did not arrive")),
    }
}

pub fn refuse(status: StatusCode, message: impl Into<String>) -> anyhow::Error {
    ApiError::new(status, message.into()).into()
}

pub fn invalid(message: impl ToString) -> anyhow::Error {
    refuse(StatusCode::BAD_REQUEST, message.to_string())
}

pub fn status_of(error: &anyhow::Error) -> StatusCode {
    error.downcast_ref().map_or(StatusCode::INTERNAL_SERVER_ERROR, |it: &ApiError| it.status)
}

pub fn failure(error: &anyhow::Error) -> Answer {
    let mut answer = whole(status_of(error), "text/plain; charset=utf-8", format!("{error:#}\n"));
    if answer.status() == StatusCode::UNAUTHORIZED {
        answer.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    answer
}

pub fn json(status: StatusCode, json: &Value) -> Answer {
    whole(status, "application/json", format!("{json}\n"))
}

pub fn whole(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Answer {
    answer(status, content_type, Either::Left(Full::new(body.into())))
}

pub fn streamed(content_type: &'static str, pieces: impl Stream<Item = Bytes> + 'static) -> Answer {
    let frames = pieces.map(|piece| Ok(Frame::data(piece))).boxed_local();
    answer(StatusCode::OK, content_type, Either::Right(StreamBody::new(frames)))
}

fn answer(status: StatusCode, content_type: &'static str, body: Body) -> Answer {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let headers = [(CONTENT_TYPE, content_type), (X_CONTENT_TYPE_OPTIONS, "nosniff"), (CACHE_CONTROL, "no-store")];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
