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
use crate::queue::broker::{AUTHENTICATION_FAILED, CONSUMER_UNUSABLE, TOPIC_NOT_FOUND, UNREACHABLE};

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
pub fn explain(settings: &Settings, error: &lapin::Error, refusal: &'static str) -> Verdict {
    let broker = format!("RabbitMQ at {}:{}", settings.uri.authority.host, settings.uri.authority.port);
    let error = match error.kind() {
        ErrorKind::ProtocolError(error) => error,
        ErrorKind::ParsingError(_) => {
            let cause = "this is not its AMQP port, or a message has a property or a header name that is not UTF-8";
            return Verdict::no(CONSUMER_UNUSABLE, format!("cannot read what {broker} has sent: {cause}"));
        }
        _ => return Verdict::no(UNREACHABLE, format!("cannot reach {broker}: {error}")),
    };
    let text = error.get_message().as_str();
    let reason = match error.kind() {
        AMQPErrorKind::Soft(AMQPSoftError::NOTFOUND) => TOPIC_NOT_FOUND,
        AMQPErrorKind::Soft(AMQPSoftError::ACCESSREFUSED) if text.contains("Login") => AUTHENTICATION_FAILED,
        AMQPErrorKind::Hard(AMQPHardError::NOTALLOWED) => AUTHENTICATION_FAILED,
        AMQPErrorKind::Hard(AMQPHardError::CONNECTIONFORCED) => UNREACHABLE,
        _ => refusal,
    };
    Verdict::no(reason, format!("{broker} says: {text}"))
}
