//! `fn invocation`: one asynchronous call, by its id.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use bytes::Bytes;
use clap::{Args, Subcommand};
use fissile_crds::duration;
use fissile_process::Backoff;
use fissile_wire::state::InvocationId;
use fissile_wire::state::api::{self, Invocation, Phase};
use http::request::Builder;
use http::{Method, StatusCode};
use serde_json::json;
use tokio::time::timeout;

use crate::cluster::ApiError;
use crate::gateway::state;
use crate::help::example;
use crate::output;
use crate::session::Session;
use crate::table::{self, Format, printable};
use crate::verbs::Output;

/// How long the service holds its response back while the call goes on.
const HOLD: &str = "20s";
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(3));

#[derive(Subcommand)]
pub enum Command {
    /// Show a call's state, its attempts and how it ended
    #[command(after_help = example("fissile fn invocation get --id $CALL"))]
    Get {
        #[command(flatten)]
        call: Call,
        #[command(flatten)]
        output: Output,
    },
    /// Wait for a call to end, and print the function's last response. It fails unless the call has succeeded
    #[command(after_help = example("fissile fn invocation wait --id $CALL --timeout 10m"))]
    Wait {
        #[command(flatten)]
        call: Call,
        /// How long to wait [default: until the call ends]
        #[arg(short, long, value_parser = duration::parse)]
        timeout: Option<Duration>,
    },
    /// Give up a call that has not ended
    #[command(after_help = example("fissile fn invocation cancel --id $CALL"))]
    Cancel(Call),
}

#[derive(Args)]
pub struct Call {
    /// The invocationId that the call was accepted with
    #[arg(long)]
    id: InvocationId,
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Get { call, output } => {
                print(&state::ask(session, call.request(Method::GET, api::INVOCATION, ""), "").await?, output.format)
            }
            Self::Wait { call, timeout } => call.wait(session, timeout.filter(|it| !it.is_zero())).await,
            Self::Cancel(call) => {
                state::send(session, call.request(Method::POST, api::INVOCATION_CANCEL, ""), "").await?;
                say!("invocation '{}' cancelled", call.id);
                Ok(())
            }
        }
    }
}

impl Call {
    fn request(&self, method: Method, path: &str, hold: &str) -> Builder {
        state::request(method, path, &[("id", &self.id.to_string()), ("wait", hold)])
    }

    async fn wait(&self, session: &Session, patience: Option<Duration>) -> Result<()> {
        let (mut backoff, mut has_answered, mut is_warned) = (BACKOFF, false, false);
        let mut latest = "it is still waiting or running".to_owned();
        let until_ended = async {
            loop {
                match self.look(session).await {
                    Ok((invocation, body)) if invocation.state.has_ended() => return Ok((invocation, body)),
                    Ok((invocation, _)) => {
                        (backoff, has_answered, is_warned, latest) = (BACKOFF, true, false, summary(&invocation));
                    }
                    Err(error) if may_pass(&error, has_answered) => {
                        latest = format!("{error:#}");
                        if !std::mem::replace(&mut is_warned, true) {
                            warning!("{latest}; trying again");
                        }
                    }
                    Err(error) => return Err(error),
                }
                backoff.wait().await;
            }
        };
        let patience = patience.unwrap_or(Duration::MAX);
        let ended = timeout(patience, until_ended).await;
        let (invocation, body) =
            ended.map_err(|_| anyhow!("invocation '{}' did not end in {patience:?}: {latest}", self.id))??;
        output::write(&body);
        if invocation.result.as_ref().is_some_and(|answer| answer.truncated) {
            warning!("the answer was longer, and only its first {} bytes were kept", body.len());
        }
        if invocation.state != Phase::Succeeded {
            bail!("invocation '{}' did not succeed: {}", self.id, summary(&invocation));
        }
        Ok(())
    }

    /// The call, and once it has ended, the body of its last response.
    async fn look(&self, session: &Session) -> Result<(Invocation, Bytes)> {
        let invocation: Invocation = state::ask(session, self.request(Method::GET, api::INVOCATION, HOLD), "").await?;
        let body = match invocation.state.has_ended() && invocation.result.as_ref().is_some_and(|it| it.bytes > 0) {
            true => state::send(session, self.request(Method::GET, api::INVOCATION_RESULT, ""), "").await?.into_body(),
            false => Bytes::new(),
        };
        Ok((invocation, body))
    }
}

/// Whether a failure may be that of a restart. A cluster that has never answered is more likely the wrong one.
fn may_pass(error: &anyhow::Error, has_answered: bool) -> bool {
    match error.downcast_ref::<ApiError>().map(|refusal| refusal.status) {
        Some(StatusCode::NOT_IMPLEMENTED) => false,
        Some(status) => status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS,
        None => has_answered || error.is::<hyper::Error>(),
    }
}

fn summary(Invocation { state, attempts, cause, .. }: &Invocation) -> String {
    let cause = cause.as_ref().map(|cause| format!(": {}", printable(cause))).unwrap_or_default();
    format!("it is {state:?} after {attempts} attempt(s){cause}")
}

fn print(invocation: &Invocation, format: Format) -> Result<()> {
    let result = invocation.result.as_ref().map(|answer| format!("{} ({} bytes)", answer.status_code, answer.bytes));
    let mut columns = vec![
        ("ID", invocation.id.to_string()),
        ("FUNCTION", invocation.function.clone()),
        ("STATE", format!("{:?}", invocation.state)),
        ("ATTEMPTS", invocation.attempts.to_string()),
        ("RESULT", result.unwrap_or_default()),
        ("AGE", invocation.enqueued_at.parse().map(table::age).unwrap_or_default()),
    ];
    match format {
        Format::Table => {}
        Format::Wide => columns.extend([
            ("REQUEST", invocation.request_id.clone()),
            ("NEXT", invocation.next_attempt_at.clone().unwrap_or_default()),
        ]),
        Format::Name => {
            say!("{}", invocation.id);
            return Ok(());
        }
        Format::Json | Format::Yaml => return table::print_document(json!(invocation), format),
    }
    columns.push(("CAUSE", invocation.cause.clone().unwrap_or_default()));
    let (headings, row): (Vec<_>, _) = columns.into_iter().unzip();
    table::print_rows(&headings, vec![row]);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_outlasts_an_outage_but_not_a_refusal() {
        let refusal = |code| {
            let error = ApiError::new(StatusCode::from_u16(code).unwrap(), String::new());
            anyhow::Error::new(error).context("while asking")
        };
        assert!([429, 500, 502, 503].into_iter().all(|code| may_pass(&refusal(code), false)));
        assert!(![400, 401, 403, 404, 501].into_iter().any(|code| may_pass(&refusal(code), true)));
        assert_eq!([false, true].map(|has_answered| may_pass(&anyhow!("no route"), has_answered)), [false, true]);
    }
}
