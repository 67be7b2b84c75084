//! Connecting to RabbitMQ, and what its errors mean to a user.

use std::{io, time::Duration};

use fissile_crds::Verdict;
use lapin::{
    Connection, ConnectionProperties, ErrorKind,
    protocol::{AMQPErrorKind, AMQPHardError, AMQPSoftError},
    tcp::{AMQPUriTcpExt, RustlsConnector},
    uri::AMQPUri,
};
use tokio::time::timeout;

use super::Settings;
use crate::queue::broker::Reason;

const DEADLINE: Duration = Duration::from_secs(10);

pub async fn within_deadline<T>(request: impl Future<Output = lapin::Result<T>>) -> lapin::Result<T> {
    timeout(DEADLINE, request).await.map_err(io::Error::from)?
}

/// The library's own TLS would trust the public CAs beside the trigger's.
pub async fn open(settings: &Settings) -> lapin::Result<Connection> {
    let (tls, threads) = (settings.tls.clone().map(RustlsConnector::from), tokio::runtime::Handle::current());
    let connect = async move |uri: AMQPUri, runtime| {
        let socket = async {
            let plain = uri.connect_async(&runtime).await?;
            Ok(match &tls {
                Some(tls) => plain.into_rustls(tls, uri.authority.host.trim_matches(['[', ']'])).await?,
                None => plain,
            })
        };
        // This runs on the library's thread, which would outlive the caller's deadline.
        let deadline = {
            let _entered = threads.enter();
            timeout(DEADLINE, socket)
        };
        deadline.await.map_err(io::Error::from)?
    };
    let properties = ConnectionProperties::default().with_connection_name(settings.description.as_str().into());
    Connection::connector(settings.uri.clone(), lapin::runtime::default_runtime()?, connect, properties).await
}

/// `refusal` is the reason if the broker has understood, and will not do it.
pub fn explain(settings: &Settings, error: &lapin::Error, refusal: Reason) -> Verdict {
    let broker = format!("RabbitMQ at {}:{}", settings.uri.authority.host, settings.uri.authority.port);
    let error = match error.kind() {
        ErrorKind::ProtocolError(error) => error,
        ErrorKind::ParsingError(_) => {
            let cause = "this is not its AMQP port, or a message has a property or a header name that is not UTF-8";
            return Verdict::no(Reason::ConsumerUnusable, format!("cannot read what {broker} has sent: {cause}"));
        }
        _ => return Verdict::no(Reason::BrokerUnreachable, format!("cannot reach {broker}: {error}")),
    };
    let text = error.get_message().as_str();
    let reason = match error.kind() {
        AMQPErrorKind::Soft(AMQPSoftError::NOTFOUND) => Reason::TopicNotFound,
        // A missing right to a queue has the same code.
        AMQPErrorKind::Soft(AMQPSoftError::ACCESSREFUSED) if text.contains("Login") => Reason::AuthenticationFailed,
        AMQPErrorKind::Hard(AMQPHardError::NOTALLOWED) => Reason::AuthenticationFailed,
        AMQPErrorKind::Hard(AMQPHardError::CONNECTIONFORCED) => Reason::BrokerUnreachable,
        _ => refusal,
    };
    Verdict::no(reason, format!("{broker} says: {text}"))
}
