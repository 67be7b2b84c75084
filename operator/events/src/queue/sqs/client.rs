//! Signed requests in SQS's JSON protocol, and what its errors mean to a user.

use std::time::Duration;

use fissile_crds::Verdict;
use http::{StatusCode, header::CONTENT_TYPE};
use http_body_util::{BodyExt, Limited};
use object_store::aws::AwsAuthorizer;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Settings;
use crate::queue::{broker::Reason, options::invalid};

/// Longer than a poll waits.
const DEADLINE: Duration = Duration::from_secs(15);
/// Ten of the largest messages, with JSON's escapes.
const LARGEST_RESPONSE: usize = 32 << 20;
const OF_CREDENTIALS: [&str; 6] =
    ["Signature", "Token", "AccessDenied", "UnrecognizedClient", "Security", "AuthFailure"];

pub struct Client {
    http: reqwest::Client,
    settings: Settings,
}

pub enum Error {
    Unreachable(String),
    Refused { status: StatusCode, code: String, message: String },
}

impl Client {
    pub fn new(settings: &Settings) -> Result<Self, Verdict> {
        let http = reqwest::Client::builder()
            .tls_backend_preconfigured(settings.tls.clone())
            .redirect(reqwest::redirect::Policy::none())
            .timeout(DEADLINE);
        Ok(Self { http: http.build().map_err(|error| invalid("tls", error))?, settings: settings.clone() })
    }

    pub async fn call<T: DeserializeOwned>(&self, action: &str, queue: &str, mut request: Value) -> Result<T, Error> {
        let place = format!("SQS at {}", self.settings.endpoint.origin().ascii_serialization());
        let unreachable = |cause: String| Error::Unreachable(format!("cannot reach {place}: {cause}"));
        request["QueueUrl"] = format!("{}{queue}", self.settings.account).into();
        let (status, body) = self
            .exchange(action, request.to_string())
            .await
            .map_err(|error| unreachable(error.root_cause().to_string()))?;
        if status.is_success() {
            let json: &[u8] = if body.is_empty() { b"{}" } else { &body };
            return serde_json::from_slice(json).map_err(|_| unreachable("its response is not one of SQS".into()));
        }
        let refusal: Value = serde_json::from_slice(&body).unwrap_or_default();
        let kind = refusal["__type"].as_str().unwrap_or_default();
        let message = refusal["message"].as_str().or(refusal["Message"].as_str()).unwrap_or_default();
        let code = kind.rsplit('#').next().filter(|code| !code.is_empty()).unwrap_or(status.as_str()).to_owned();
        let said = self.without_credentials(&format!("{code} {message}"));
        Err(Error::Refused {
            status,
            code,
            message: format!("{place} refused {action} on {queue}: {:.400}", said.trim()),
        })
    }

    async fn exchange(&self, action: &str, body: String) -> anyhow::Result<(StatusCode, bytes::Bytes)> {
        let Settings { endpoint, credential, region, .. } = &self.settings;
        let body = bytes::Bytes::from(body);
        let mut signed = http::Request::post(endpoint.as_str())
            .header(CONTENT_TYPE, "application/x-amz-json-1.0")
            .header("x-amz-target", format!("AmazonSQS.{action}"))
            .body(body.clone().into())?;
        AwsAuthorizer::new(credential, "sqs", region).try_authorize(&mut signed, None)?;
        let response =
            self.http.post(endpoint.clone()).headers(signed.into_parts().0.headers).body(body).send().await?;
        let status = response.status();
        let body = Limited::new(reqwest::Body::from(response), LARGEST_RESPONSE).collect().await;
        Ok((status, body.map_err(anyhow::Error::from_boxed)?.to_bytes()))
    }

    /// AWS explains a wrong signature by quoting the request, with its session token.
    fn without_credentials(&self, text: &str) -> String {
        let credential = &self.settings.credential;
        let secrets = [&credential.key_id, &credential.secret_key].into_iter().chain(&credential.token);
        secrets.fold(text.lines().next().unwrap_or_default().to_owned(), |text, secret| text.replace(secret, "***"))
    }
}

impl Error {
    /// SQS has no code for this. It gives InvalidParameterValue, and the limit is each queue's own setting.
    pub fn is_too_large(&self) -> bool {
        matches!(self, Self::Refused { status, message, .. }
            if *status == StatusCode::PAYLOAD_TOO_LARGE || message.contains("must be shorter than"))
    }

    /// `refusal` is the reason if SQS has understood, and will not do it.
    pub fn explain(self, refusal: Reason) -> Verdict {
        match self {
            Self::Unreachable(message) => Verdict::no(Reason::BrokerUnreachable, message),
            Self::Refused { status, code, message } => {
                let reason = if code.contains("QueueDoesNotExist") || code.contains("NonExistentQueue") {
                    Reason::TopicNotFound
                } else if status == StatusCode::FORBIDDEN || OF_CREDENTIALS.iter().any(|part| code.contains(part)) {
                    Reason::AuthenticationFailed
                } else if status.is_server_error() {
                    Reason::BrokerUnreachable
                } else {
                    refusal
                };
                Verdict::no(reason, message)
            }
        }
    }
}
