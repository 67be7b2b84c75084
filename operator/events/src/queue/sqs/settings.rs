//! An SQS trigger's settings, under the names of Fission's connector.
//!
//! The credentials are always the trigger's own. The operator's environment, its token files and its node's role
//! belong to the install, and any namespace could read any queue with them.

use std::{sync::Arc, time::Duration};

use fissile_crds::{MessageQueueTrigger, Verdict};
use object_store::aws::AwsCredential;
use rustls::ClientConfig;
use url::Url;

use crate::queue::{
    options::{Options, invalid},
    tls,
};

const LONGEST_VISIBILITY: Duration = Duration::from_secs(12 * 3600);

#[derive(Clone)]
pub struct Settings {
    pub(super) endpoint: Url,
    /// A queue's URL without its name.
    pub(super) account: String,
    pub(super) queue: String,
    pub(super) region: String,
    pub(super) credential: Arc<AwsCredential>,
    pub(super) tls: ClientConfig,
    pub(super) concurrent: usize,
    pub(super) ack_wait: Duration,
}

impl Settings {
    pub fn new(trigger: &MessageQueueTrigger, options: &Options) -> Result<Self, Verdict> {
        let example = "the queue's URL, such as https://sqs.eu-west-1.amazonaws.com/123456789012/orders";
        let queue_url = web_address(options.require("queueURL", example)?);
        let queue_url = queue_url.ok_or_else(|| invalid("queueURL", format!("write {example}")))?;
        let origin = queue_url.origin().ascii_serialization();
        let endpoint = web_address(options.get("awsEndpoint").unwrap_or(&origin));
        let endpoint = endpoint.ok_or_else(|| invalid("awsEndpoint", "write an http:// or https:// URL"))?;
        if options.requires_tls()? && endpoint.scheme() != "https" {
            let key = if options.get("awsEndpoint").is_some() { "awsEndpoint" } else { "queueURL" };
            return Err(invalid(key, "it must begin with https://, since tls, ca or cert is set"));
        }
        let region = match plain(options, "awsRegion")? {
            Some(region) => region,
            None => region_of(&queue_url)
                .ok_or_else(|| invalid("awsRegion", "it is missing; set it to one such as eu-west-1"))?,
        };
        let ack_wait = options.ack_wait()?;
        if ack_wait > LONGEST_VISIBILITY {
            return Err(invalid("ackwait", "SQS allows at most 12h"));
        }
        Ok(Self {
            endpoint,
            account: format!("{origin}{}/", account_path(queue_url.path())),
            queue: trigger.spec.topic.clone(),
            region,
            credential: Arc::new(credential(options)?),
            tls: tls::config(options)?,
            concurrent: options.concurrent(1)?,
            ack_wait: Duration::from_secs(ack_wait.as_secs()),
        })
    }
}

fn web_address(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    let is_plain = url.username().is_empty() && url.password().or(url.query()).or(url.fragment()).is_none();
    (is_plain && matches!(url.scheme(), "http" | "https")).then_some(url)
}

/// Without the queue's name, which Fission's connector also lets a user leave out.
fn account_path(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    match path.rsplit_once('/') {
        Some((account, _name)) if !account.is_empty() => account,
        _ => path,
    }
}

fn region_of(url: &Url) -> Option<String> {
    let (region, domain) = url.host_str()?.strip_prefix("sqs.")?.split_once('.')?;
    domain.starts_with("amazonaws.com").then(|| region.to_owned())
}

/// A value that goes into a header.
fn plain(options: &Options, key: &str) -> Result<Option<String>, Verdict> {
    match options.get(key) {
        Some(value) if !value.chars().all(|c| c.is_ascii_graphic()) => {
            Err(invalid(key, "it has a space, a line break or a character that is not ASCII"))
        }
        value => Ok(value.map(str::to_owned)),
    }
}

fn credential(options: &Options) -> Result<AwsCredential, Verdict> {
    let required = |key| {
        let cause = "it is missing; a trigger needs an access key of its own, and never gets the operator's identity";
        plain(options, key)?.ok_or_else(|| invalid(key, cause))
    };
    Ok(AwsCredential {
        key_id: required("awsAccessKeyID")?,
        secret_key: required("awsSecretAccessKey")?,
        token: plain(options, "awsSessionToken")?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const ACCOUNT: &str = "https://sqs.eu-west-1.amazonaws.com/123456789012/";

    fn settings(more: &[(&str, &str)]) -> Result<Settings, Verdict> {
        let least = [("QUEUE_URL", ACCOUNT), ("AWS_ACCESS_KEY_ID", "id\n"), ("AWS_SECRET_ACCESS_KEY", "hush")];
        let trigger = crate::testing::trigger(serde_json::json!({"topic": "orders"}));
        Settings::new(&trigger, &Options::of(&[&least, more].concat()))
    }

    #[test]
    fn the_region_the_endpoint_and_the_other_queues_follow_from_the_url() {
        for url in [&format!("{ACCOUNT}orders"), ACCOUNT, ACCOUNT.trim_end_matches('/')] {
            let Settings { account, region, endpoint, .. } = settings(&[("queueURL", url)]).unwrap();
            assert_eq!(
                [&account, &region, endpoint.as_str()],
                [ACCOUNT, "eu-west-1", "https://sqs.eu-west-1.amazonaws.com/"]
            );
        }
    }

    #[test]
    fn a_wrong_setting_is_named_and_not_quoted() {
        for (values, expected) in [
            (&[("queueURL", "orders")][..], "queueURL"),
            (&[("queueURL", "https://me:hush@sqs/1/orders")], "queueURL"),
            (&[("queueURL", "http://sqs/1/orders")], "awsRegion"),
            (&[("awsEndpoint", "http://sqs"), ("tls", "enable")], "awsEndpoint"),
            (&[("awsAccessKeyID", ""), ("awsAccessKeyIDFromEnv", "PATH")], "awsAccessKeyID"),
            (&[("awsSessionToken", "hush\nhush")], "awsSessionToken"),
            (&[("ackwait", "13h")], "ackwait"),
        ] {
            let message = settings(values).err().unwrap().message;
            assert!(message.starts_with(expected) && !message.contains("hush"), "{message}");
        }
    }
}
