//! What the router and the operator ask for themselves.

use bytes::Bytes;
use fissile_wire::{
    state::{
        MAX_BODY,
        operations::{
            Accept, Declare, KeepCalls, KeepDeadLetter, KeepLog, Operation, Publish, Read, Subscribe, TakeStock,
        },
    },
    tls::Identity,
};

use super::request::{Reply, Request, json_reply};
use crate::redrive;
use crate::{
    declarations,
    error::{Error, Result},
    history,
    service::Service,
    topics::{self, Topic},
};

/// For the line of JSON, in which a request's headers take more room than they did.
const OPERATION_LIMIT: usize = 512 << 10;

pub async fn serve(service: &Service, mut request: Request, caller: &Identity) -> Result<Reply> {
    let path = request.path().to_owned();
    if *caller != Identity::Operator && ![Accept::PATH, KeepCalls::PATH].contains(&&*path) {
        return Err(Error::Forbidden(format!("{caller} may only hand over calls")));
    }
    let body = request.body(MAX_BODY + OPERATION_LIMIT).await?;
    Ok(match &*path {
        Accept::PATH => {
            let (call, body) = split::<Accept>(body)?;
            json_reply(&service.accept(call, body).await?)
        }
        KeepDeadLetter::PATH => {
            let (letter, body) = split(body)?;
            json_reply(
                &service
                    .change(|transaction| Box::pin(redrive::keep_unless_redriven(transaction, letter, body)))
                    .await?,
            )
        }
        Publish::PATH => {
            let (Publish { namespace, topic, headers }, body) = split(body)?;
            let topic = Topic::new(&namespace, &topic);
            json_reply(
                &service
                    .change(|transaction| {
                        Box::pin(async move { topics::pass_on(transaction, &topic, &headers, &body).await })
                    })
                    .await?,
            )
        }
        Subscribe::PATH => {
            let (subscribe, _) = split(body)?;
            let position = service
                .change(|transaction| Box::pin(async { topics::subscribe(transaction, subscribe).await.map(Ok) }));
            json_reply(&position.await?)
        }
        Read::PATH => {
            let (Read { namespace, topic, after }, _) = split(body)?;
            let topic = Topic::new(&namespace, &topic);
            request.large_json_reply(&topics::read(service.readers(), &service.signals, &topic, after).await?)?
        }
        KeepCalls::PATH => {
            let (KeepCalls(batch), _) = split(body)?;
            json_reply(&service.change(|transaction| Box::pin(history::calls::keep(transaction, batch))).await?)
        }
        KeepLog::PATH => {
            let (log, _) = split(body)?;
            json_reply(&service.change(|transaction| Box::pin(history::logs::keep(transaction, log))).await?)
        }
        TakeStock::PATH => json_reply(&declarations::stock(service.readers()).await?),
        Declare::PATH => {
            let (declared, _) = split::<Declare>(body)?;
            json_reply(
                &service
                    .repeat(move |transaction| Box::pin(declarations::apply(transaction, declared.clone())))
                    .await?,
            )
        }
        _ => return Err(request.no_such_path()),
    })
}

fn split<O: Operation>(mut body: Bytes) -> Result<(O, Bytes)> {
    let length = body.iter().position(|byte| *byte == b'\n').map_or(body.len(), |index| index + 1);
    let operation = serde_json::from_slice(&body.split_to(length)).map_err(Error::bad_request)?;
    if body.len() > MAX_BODY { Err(Error::TooLarge(MAX_BODY)) } else { Ok((operation, body)) }
}
