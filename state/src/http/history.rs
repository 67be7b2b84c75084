//! Reading a namespace's history, for a user who has shown the gateway a LogTicket.

use fissile_wire::state::history::{ACTIVITY, CALLS, LOGS, LogPage};
use http::Method;

use super::request::{Reply, Request};
use crate::{
    error::{Error, Result},
    history::{calls, logs},
    service::Service,
};

const DEFAULT_CALLS: usize = 100;
const MOST_CALLS: usize = 2000;

pub async fn serve(service: &Service, mut request: Request) -> Result<Reply> {
    // PostgreSQL takes no such text, and would be blamed for it.
    if request.head.uri.query().is_some_and(|query| query.contains("%00")) {
        return Err(Error::bad_request("the query holds a zero byte"));
    }
    let (readers, namespace) = (service.readers(), request.required_namespace()?);
    let (since_ms, request_id) = (request.parsed("since")?.unwrap_or(0), request.parameter("request-id"));
    request.charge_to(&namespace);
    match (request.method(), request.path()) {
        (&Method::GET, CALLS) => {
            let query = calls::Query {
                namespace,
                function: request.parameter("function"),
                request_id,
                only_failed: request.parsed("failed")?.unwrap_or(false),
                since_ms,
                limit: request.limit(DEFAULT_CALLS, MOST_CALLS)?,
            };
            request.large_json_reply(&calls::list(readers, &query).await?)
        }
        (&Method::GET, ACTIVITY) => {
            let function = request.required("function")?;
            request.large_json_reply(&calls::activity(readers, &namespace, &function, since_ms).await?)
        }
        (&Method::GET, LOGS) => {
            let query = logs::Query {
                namespace,
                owner: request.required("owner")?,
                since_ms,
                before: request.parameter("before"),
                pod: request.parameter("pod"),
                version: request.parameter("version"),
                request_id,
            };
            let retention_seconds = service.history.history_retention.as_secs();
            request.large_json_reply(&LogPage { retention_seconds, ..logs::read(readers, &query).await? })
        }
        _ => Err(request.no_such_path()),
    }
}
