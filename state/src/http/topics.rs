//! The paths for topics.

use fissile_crds::is_topic_name;
use fissile_wire::state::{Headers, MAX_BODY, OUTBOX_NAMESPACE};
use serde_json::json;

use super::request::{Reply, Request, json_reply};
use crate::{
    dead_letters,
    error::{Error, Result},
    service::Service,
    topics::{self, Topic},
    transaction::check,
};

pub fn topic(namespace: &str, name: &str) -> Result<Topic> {
    let rule = r#"use up to 249 letters, digits, ".", "_" and "-""#;
    is_topic_name(name)
        .then(|| Topic::new(namespace, name))
        .ok_or_else(|| Error::BadRequest(format!("{name:?} is not a topic; {rule}")))
}

pub async fn publish_by_query(service: &Service, request: Request) -> Result<Reply> {
    let topic = topic(&request.required_namespace()?, &request.required("topic")?)?;
    match request.parameter("mqtype").as_deref() {
        None | Some("statestore") => publish(service, request, topic, Headers::default()).await,
        Some("kafka") => {
            let headers = topics::addressed_to_kafka(Headers::default(), &topic.namespace, &topic.name);
            publish(service, request, Topic::kafka_outbox(), headers).await
        }
        Some(other) => Err(Error::BadRequest(format!("mqtype {other:?} is not known; write statestore or kafka"))),
    }
}

pub async fn publish(service: &Service, mut request: Request, topic: Topic, mut headers: Headers) -> Result<Reply> {
    for name in ["content-type", "traceparent", "tracestate", "baggage"] {
        request.header(name)?.into_iter().for_each(|value| headers.append(name, value));
    }
    let body = request.body(MAX_BODY).await?;
    let published = service.change(|transaction| {
        Box::pin(async move {
            if let Some(namespace) = headers.text(OUTBOX_NAMESPACE) {
                check!(dead_letters::check_room(transaction, namespace).await?);
            }
            topics::publish(transaction, &topic, &headers, &body).await
        })
    });
    published.await.map(|()| json_reply(&json!({ "published": true })))
}

pub async fn peek(service: &Service, request: Request) -> Result<Reply> {
    let topic = topic(&request.required_namespace()?, &request.required("topic")?)?;
    request.large_json_reply(&topics::peek(service.readers(), &topic, request.limit(10, 100)?).await?)
}
