//! Does what a ticket grants.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use fissile_crds::FunctionReference;
use fissile_crds::ticket::Action;
use fissile_delivery::Call;
use fissile_wire::state::{api, history};
use fissile_wire::store::{self, Key};
use fissile_wire::{Callee, headers};
use futures::{StreamExt, TryStreamExt};
use http::header::{CONNECTION, CONTENT_LENGTH, EXPECT, TRANSFER_ENCODING, UPGRADE};
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::body::{Body, Frame, Incoming};
use serde_json::json;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::Gateway;
use crate::reply::{self, ErrorResponse, Reply};
use crate::tickets::Grant;

/// A call's signature covers its body, which is therefore read whole.
const MAX_CALL_BYTES: u32 = 8 << 20;
static BODY_MEMORY: Semaphore = Semaphore::const_new(4 * MAX_CALL_BYTES as usize);
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

impl Gateway {
    pub(crate) async fn exchange(
        &self,
        namespace: &str,
        grant: &Grant,
        request: Request<Incoming>,
    ) -> Result<Reply, ErrorResponse> {
        let unsized_body = || ErrorResponse::new(StatusCode::LENGTH_REQUIRED, "the request must state its length");
        let size = request.body().size_hint().exact().ok_or_else(unsized_body)?;
        let grant = match grant {
            Grant::Access(grant) => grant,
            Grant::ReadHistory => return self.ask_state(history::PREFIX, namespace, request, size).await,
        };
        let key =
            || Key::new(namespace, &grant.target).map_err(|error| ErrorResponse::new(StatusCode::BAD_REQUEST, error));
        match grant.action {
            Action::CallFunction => return self.call(namespace, &grant.target, request, size).await,
            Action::UploadArchive => {
                let (key, chunks) = (key()?, request.into_body().into_data_stream().map_err(io::Error::other));
                self.store.put(&key, size, chunks.boxed()).await?;
            }
            Action::DownloadArchive => {
                let download = self.store.get(&key()?).await?;
                let mut reply = Response::new(StreamBody::new(download.chunks.map_ok(Frame::data)).boxed_unsync());
                reply.headers_mut().insert(CONTENT_LENGTH, download.size.into());
                return Ok(reply);
            }
            Action::DeleteArchive => {
                let key = key()?;
                self.store.head(&key).await?.ok_or(store::Error::NotFound)?;
                self.store.delete(&key).await?;
            }
            Action::UseState => return self.ask_state("", namespace, request, size).await,
            Action::ListArchives => return Ok(reply::json(&json!(self.store.list(Some(namespace)).await?))),
        }
        Ok(reply::text(StatusCode::NO_CONTENT, String::new()))
    }

    async fn call(
        &self,
        namespace: &str,
        function: &str,
        request: Request<Incoming>,
        size: u64,
    ) -> Result<Reply, ErrorResponse> {
        let (mut head, body) = request.into_parts();
        let reference = FunctionReference::from_qualified_name(function);
        if reference.resolve(&self.context.caches.callables(namespace)).is_err() {
            let mut miss =
                Reply::from(ErrorResponse::new(StatusCode::NOT_FOUND, format!("there is no function {function}")));
            miss.headers_mut().insert(headers::ROUTE_MISS, HeaderValue::from_static("1"));
            return Ok(miss);
        }

        let (body, _memory) = read_whole(body, size).await?;
        for hop_by_hop in [CONNECTION, CONTENT_LENGTH, EXPECT, TRANSFER_ENCODING, UPGRADE] {
            head.headers.remove(hop_by_hop);
        }
        for claim in headers::IDENTITY {
            head.headers.remove(claim);
        }
        let subpath = head.uri.path_and_query().map_or("", |subpath| subpath.as_str());
        let qualifier = reference.qualifier().map(String::from);
        let callee = Callee { qualifier, ..Callee::function(namespace, &reference.name) };
        let call = Call { headers: head.headers, body, ..Call::new(head.method, callee, subpath) };
        let answer =
            self.router.send(call).await.map_err(|error| ErrorResponse::new(StatusCode::BAD_GATEWAY, error))?;
        Ok(answer.map(|body| body.map_err(io::Error::other).boxed_unsync()))
    }

    async fn ask_state(
        &self,
        prefix: &str,
        namespace: &str,
        request: Request<Incoming>,
        size: u64,
    ) -> Result<Reply, ErrorResponse> {
        let absent = || ErrorResponse::new(StatusCode::NOT_IMPLEMENTED, "this install has no state service");
        let state = self.context.state.as_ref().ok_or_else(absent)?;
        let (head, body) = request.into_parts();
        let (body, _memory) = read_whole(body, size).await?;
        let path = head.uri.path_and_query().map_or("", |path| path.as_str());
        // A slash of our own ends the namespace's name, whatever the user's path begins with.
        let target = format!("{prefix}{}/{}", api::scope(namespace), path.trim_start_matches('/'));
        let answer = state.relay(head.method, &target, &head.headers, body).await;
        Ok(answer.map_err(|error| ErrorResponse::new(error.status(), error))?.map(reply::whole))
    }
}

/// The body, and the memory that it is counted against.
async fn read_whole(body: Incoming, size: u64) -> Result<(Bytes, SemaphorePermit<'static>), ErrorResponse> {
    let too_large =
        || ErrorResponse::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a body is at most {MAX_CALL_BYTES} bytes"));
    let size = u32::try_from(size).ok().filter(|size| *size <= MAX_CALL_BYTES).ok_or_else(too_large)?;
    let busy = |_| ErrorResponse::new(StatusCode::TOO_MANY_REQUESTS, "the gateway is busy; try again");
    let memory = BODY_MEMORY.try_acquire_many(size).map_err(busy)?;
    let body = timeout(BODY_TIMEOUT, Limited::new(body, size as usize).collect()).await.ok().and_then(Result::ok);
    let body =
        body.ok_or_else(|| ErrorResponse::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive"))?.to_bytes();
    Ok((body, memory))
}
