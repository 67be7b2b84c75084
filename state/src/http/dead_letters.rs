//! The paths for dead letters.

use fissile_wire::state::{
    InvocationId,
    api::{Count, DeadLetters, Selection},
};

use super::{
    invocations,
    request::{Reply, Request, json_reply},
};
use crate::{
    dead_letters::{self, Filter},
    error::{Error, Result},
    redrive::{self, Disposal},
    service::Service,
};

const SELECTION_LIMIT: usize = 1 << 20;
/// The letters that one transaction disposes of.
const STEP: usize = 50;

fn filter(request: &Request) -> Result<Filter> {
    let for_kafka = match request.parameter("queue").as_deref() {
        None => None,
        Some("asyncinv") => Some(false),
        Some("mq-egress-kafka") => Some(true),
        Some(other) => {
            return Err(Error::BadRequest(format!("{other:?} is not a queue; write asyncinv or mq-egress-kafka")));
        }
    };
    Ok(Filter { namespace: request.namespace()?, function: request.parameter("function"), for_kafka })
}

pub async fn list(service: &Service, request: Request) -> Result<Reply> {
    let (filter, limit) = (filter(&request)?, request.limit(100, 1000)?);
    let mut messages = dead_letters::list(service.readers(), &filter, request.parsed("token")?, limit + 1).await?;
    let has_more = messages.len() > limit;
    messages.truncate(limit);
    let next_token = messages.last().filter(|_| has_more).map(|last| last.id.digits());
    request.large_json_reply(&DeadLetters { messages, next_token })
}

pub async fn show(service: &Service, request: Request) -> Result<Reply> {
    request
        .large_json_reply(&dead_letters::show(service.readers(), &filter(&request)?, invocations::id(&request)?).await?)
}

pub async fn dispose(service: &Service, mut request: Request, how: Disposal) -> Result<Reply> {
    let (filter, body) = (filter(&request)?, request.body(SELECTION_LIMIT).await?);
    let selection = match body.trim_ascii() {
        // Fission's purge takes no selection.
        b"" | b"{}" | b"null" => Selection { ids: Vec::new(), all: how == Disposal::Purge },
        body => serde_json::from_slice(body).map_err(Error::bad_request)?,
    };
    let mut count = 0;
    if selection.all {
        // Only forward, and only up to now, so that a letter which is given up again meanwhile is not taken twice.
        let (end, mut after) = (InvocationId::generate(), None);
        loop {
            let page = dead_letters::list(service.readers(), &filter, after, 1000).await?;
            let ids: Vec<_> = page.iter().map(|letter| letter.id).filter(|id| *id < end).collect();
            let Some(last) = ids.last() else { break };
            after = Some(*last);
            dispose_of(service, &filter, &ids, how, &mut count).await?;
        }
    } else if selection.ids.is_empty() {
        return Err(Error::bad_request(r#"name some letters in "ids", or set "all""#));
    }
    dispose_of(service, &filter, &selection.ids, how, &mut count).await?;
    Ok(json_reply(&Count { count }))
}

async fn dispose_of(
    service: &Service,
    filter: &Filter,
    ids: &[InvocationId],
    how: Disposal,
    count: &mut u64,
) -> Result<()> {
    for ids in ids.chunks(STEP) {
        let one = async |id: InvocationId| {
            let filter = filter.clone();
            service
                .change(move |transaction| {
                    Box::pin(async move { redrive::dispose(transaction, &filter, id, how).await })
                })
                .await
        };
        let mut steps = Vec::new();
        for id in ids {
            steps.push(one(*id));
        }
        let found = futures::future::join_all(steps).await;
        *count += found.iter().filter(|found| matches!(found, Ok(true))).count() as u64;
        match found.into_iter().find_map(Result::err) {
            Some(Error::Quota(cause)) => return Err(Error::Quota(format!("stopped after {count} letters: {cause}"))),
            Some(error) => return Err(error),
            None => {}
        }
    }
    Ok(())
}
