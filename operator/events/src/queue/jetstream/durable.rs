//! Finds a trigger's stream, and finds or makes its consumer.

use async_nats::jetstream::{
    self, ErrorCode,
    consumer::{AckPolicy, DeliverPolicy, PullConsumer, pull},
    context::GetStreamByNameErrorKind,
    stream::{ConsumerError, ConsumerErrorKind},
};
use fissile_crds::Verdict;

use super::{Settings, settings::covers, unreachable};
use crate::queue::broker::Reason;

const INSTALL_MARK: &str = " of install ";

pub async fn find_stream(context: &jetstream::Context, settings: &Settings) -> Result<String, Verdict> {
    let subject = &settings.subject;
    match &settings.stream {
        Some(stream) => Ok(stream.clone()),
        None => context.stream_by_subject(subject).await.map_err(|error| match error.kind() {
            GetStreamByNameErrorKind::NotFound => {
                Verdict::no(Reason::TopicNotFound, format!("no stream takes the subject {subject}; create one"))
            }
            _ => silent(settings, &error),
        }),
    }
}

/// The name of the trigger's consumer. If another install has the default name, ours has a suffix.
pub async fn choose_name(context: &jetstream::Context, stream: &str, settings: &Settings) -> Result<String, Verdict> {
    let Some(install_id) = &settings.install_id else { return Ok(settings.consumer.clone()) };
    let description_of = async |name: &str| match context.get_consumer_from_stream(name, stream).await {
        Err(error) if code(&error) == Some(ErrorCode::CONSUMER_NOT_FOUND) => Ok(None),
        found => {
            let consumer: PullConsumer = found.map_err(|error| fault(&error, stream, settings))?;
            Ok::<_, Verdict>(Some(consumer.cached_info().config.description.clone().unwrap_or_default()))
        }
    };
    let suffixed = format!("{}_{install_id}", settings.consumer);
    let is_taken = description_of(&settings.consumer)
        .await?
        .is_some_and(|found| found.contains(INSTALL_MARK) && found != description(settings));
    Ok(if is_taken || description_of(&suffixed).await?.is_some() { suffixed } else { settings.consumer.clone() })
}

fn description(settings: &Settings) -> String {
    let mark = settings.install_id.as_ref().map(|id| format!("{INSTALL_MARK}{id}"));
    format!("{}{}", settings.description, mark.unwrap_or_default())
}

/// A consumer that was made for this trigger follows its edits. Any other is used as it is.
pub async fn ensure(
    context: &jetstream::Context,
    stream: &str,
    name: &str,
    settings: &Settings,
) -> Result<PullConsumer, Verdict> {
    let subject = &settings.subject;
    let fault = |error| fault(&error, stream, settings);
    let wanted = pull::Config {
        durable_name: Some(name.to_owned()),
        description: Some(description(settings)),
        filter_subject: subject.clone(),
        deliver_policy: DeliverPolicy::All,
        ack_policy: AckPolicy::Explicit,
        ack_wait: settings.ack_wait,
        ..pull::Config::default()
    };
    let consumer: PullConsumer = match context.get_consumer_from_stream(name, stream).await {
        Err(error) if code(&error) == Some(ErrorCode::CONSUMER_NOT_FOUND) => {
            return context.create_consumer_on_stream(wanted, stream).await.map_err(fault);
        }
        found => found.map_err(fault)?,
    };

    let found = &consumer.cached_info().config;
    let is_ours = found.description == wanted.description || found.description.as_ref() == Some(&settings.description);
    if is_ours
        && (&found.filter_subject, found.ack_wait, &found.description)
            != (subject, wanted.ack_wait, &wanted.description)
    {
        // What somebody has tuned stays.
        let wanted = pull::Config { max_deliver: found.max_deliver, max_ack_pending: found.max_ack_pending, ..wanted };
        return context.create_consumer_on_stream(wanted, stream).await.map_err(fault);
    }
    if found.ack_policy != AckPolicy::Explicit {
        return Err(unusable(name, "it does not acknowledge each message, so one could be lost"));
    }
    if found.filter_subject.is_empty() {
        let stream = context.get_stream(stream).await.map_err(|error| silent(settings, &error))?;
        if let Some(other) = stream.cached_info().config.subjects.iter().find(|taken| !covers(subject, taken)) {
            return Err(unusable(name, &format!("it has no filter, so it reads {other}, and not just {subject}")));
        }
    } else if found.filter_subject != *subject {
        return Err(unusable(name, &format!("it reads {}, and not {subject}", found.filter_subject)));
    }
    Ok(consumer)
}

fn code(error: &ConsumerError) -> Option<ErrorCode> {
    match error.kind() {
        ConsumerErrorKind::JetStream(error) => Some(error.error_code()),
        _ => None,
    }
}

fn fault(error: &ConsumerError, stream: &str, settings: &Settings) -> Verdict {
    match error.kind() {
        _ if code(error) == Some(ErrorCode::STREAM_NOT_FOUND) => {
            Verdict::no(Reason::TopicNotFound, format!("the stream {stream} does not exist; create it"))
        }
        ConsumerErrorKind::InvalidConsumerType => {
            unusable(&settings.consumer, "it is a push consumer, and Fissile pulls")
        }
        ConsumerErrorKind::JetStream(error) => {
            let message = format!("JetStream refused the consumer {} of {stream}: {error}", settings.consumer);
            Verdict::no(Reason::ConsumerUnusable, message)
        }
        _ => silent(settings, &error),
    }
}

fn silent(settings: &Settings, error: &dyn std::fmt::Display) -> Verdict {
    unreachable(settings, &format!("JetStream did not answer: {error}"))
}

fn unusable(name: &str, cause: &str) -> Verdict {
    let remedy = "replace it, or name another in spec.metadata.consumer";
    Verdict::no(Reason::ConsumerUnusable, format!("the consumer {name} cannot be used: {cause}; {remedy}"))
}
