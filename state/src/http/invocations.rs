//! The paths for one asynchronous call.

use std::time::Duration;

use fissile_crds::duration;
use fissile_wire::state::{InvocationId, api::Invocation};
use tokio::time::{Instant, sleep};

use super::request::{Reply, Request, json_reply};
use crate::{
    calls::lookup,
    error::{Error, Result},
    service::Service,
};

const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// Any replica may end the call, so the one that is asked looks again and again.
const POLL: Duration = Duration::from_millis(100);

pub fn id(request: &Request) -> Result<InvocationId> {
    request.required("id")?.parse().map_err(Error::bad_request)
}

async fn find(service: &Service, request: &Request) -> Result<Invocation> {
    let (id, namespace) = (id(request)?, request.namespace()?);
    lookup::find(&mut *service.readers().acquire().await?, id, namespace.as_deref()).await?
}

pub async fn get(service: &Service, request: Request) -> Result<Reply> {
    let wait = request.parameter("wait").map(|text| duration::parse(&text)).transpose().map_err(Error::bad_request)?;
    let deadline = Instant::now() + wait.unwrap_or_default().min(LONGEST_WAIT);
    loop {
        let invocation = find(service, &request).await?;
        if invocation.state.has_ended() || Instant::now() >= deadline {
            return Ok(json_reply(&invocation));
        }
        sleep(POLL).await;
    }
}

pub async fn result(service: &Service, request: Request) -> Result<Reply> {
    let Invocation { id, state, result, .. } = find(service, &request).await?;
    if !state.has_ended() {
        return Err(Error::Conflict(format!("call {id} has not ended yet")));
    }
    request.large_reply(&result.unwrap_or_default().content_type, lookup::answer(service.readers(), id).await?)
}

pub async fn cancel(service: &Service, request: Request) -> Result<Reply> {
    let (id, namespace) = (id(&request)?, request.namespace()?);
    let cancelled = service.change(move |transaction| {
        Box::pin(async move { lookup::cancel(transaction, id, namespace.as_deref()).await })
    });
    Ok(json_reply(&cancelled.await?))
}
