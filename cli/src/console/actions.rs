//! What the page's buttons do. Most run a command of the command line, so the two cannot come to differ.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::{Parser, ValueEnum};
use fissile_crds::{Environment, Function};
use fissile_wire::headers;
use futures::{FutureExt, TryStreamExt};
use http::HeaderValue;
use kube::ResourceExt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::feed;
use crate::commands::function::{self, CallFlags, check};
use crate::commands::{alias, environment, init};
use crate::gateway;
use crate::rollout::load;
use crate::runtime::Runtime;
use crate::serve::exchange::{Answer, invalid};
use crate::session::Session;

const CHECK_PATIENCE: Duration = Duration::from_secs(600);
/// The most of a function's answer that the page shows.
const ANSWER_LIMIT: usize = 1 << 20;

/// The commands that buttons run.
#[derive(Parser)]
enum Command {
    #[command(subcommand)]
    Environment(Box<environment::Command>),
    #[command(subcommand)]
    Function(Box<function::Command>),
}

/// A flag whose value is empty is left out. No value can be read as a flag of its own.
fn parse<T: Parser>(words: &str, flags: &[(&str, &str)]) -> Result<T> {
    let flags = flags.iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("--{name}={value}"));
    let first_paragraph = |error: clap::Error| error.to_string().split("\n\n").next().unwrap_or_default().to_owned();
    T::try_parse_from(words.split(' ').map(str::to_owned).chain(flags)).map_err(|error| invalid(first_paragraph(error)))
}

async fn run(session: &Session, words: &str, flags: &[(&str, &str)]) -> Result<()> {
    match parse(words, flags)? {
        Command::Environment(command) => command.run(session).boxed_local().await,
        Command::Function(command) => command.run(session).boxed_local().await,
    }
}

pub fn templates() -> Value {
    let template = |&runtime: &Runtime| {
        let files = init::template(runtime).map(|(path, text)| json!({"path": path, "text": text}));
        json!({"runtime": runtime.name(), "files": files})
    };
    Runtime::value_variants().iter().map(template).collect()
}

#[derive(Deserialize)]
pub struct NewFunction {
    name: String,
    runtime: String,
    /// It is created if it does not exist.
    environment: String,
    url: String,
}

pub fn create(session: Session, NewFunction { name, runtime, environment, url }: NewFunction) -> Answer {
    feed::writing(async move |_| {
        let (cluster, runtime) = (session.cluster().await?, Runtime::from_str(&runtime, false).map_err(invalid)?);
        let is_taken = cluster.find_as::<Function>(&session.namespace, &name).await?.is_some();
        ensure!(!is_taken, "function '{name}' exists already; choose another name");
        let found = cluster.find_as::<Environment>(&session.namespace, &environment).await?;
        let has_builder = found.as_ref().is_none_or(|it| !it.spec.builder.image.is_empty());
        ensure!(has_builder || runtime != Runtime::Binary, "Go needs a builder, and '{environment}' has none");
        if found.is_none() {
            let flags = [("name", environment.as_str()), ("runtime", runtime.name()), ("poolsize", "1")];
            run(&session, "fissile environment create", &flags).await?;
        }

        let folder = tempfile::tempdir()?;
        for (file, text) in init::template(runtime) {
            std::fs::write(folder.path().join(file), text)?;
        }
        let files = format!("{}/.", folder.path().display());
        let code = (if has_builder { "sourcearchive" } else { "deployarchive" }, files.as_str());
        run(&session, "fissile function create", &[("name", &name), ("env", &environment), ("url", &url), code]).await
    })
}

pub fn check(session: Session, function: Function) -> Answer {
    feed::reporting(async move |_| check::load_and_report(&session, &function.name_any(), CHECK_PATIENCE).await)
}

#[derive(Deserialize)]
pub struct Rollback {
    #[serde(default)]
    to: String,
    #[serde(default)]
    alias: String,
    /// That of the function, or of the alias, when the user was asked.
    generation: i64,
}

pub fn roll_back(session: Session, function: Function, Rollback { to, alias, generation }: Rollback) -> Answer {
    feed::writing(async move |_| {
        let name = function.name_any();
        let present = match alias.as_str() {
            "" => function.metadata.generation,
            alias => alias::find(&session, Some(&name), alias).await?.metadata.generation,
        };
        ensure!(
            present == Some(generation),
            "somebody else has just changed it; look at what it is now, and try again"
        );
        let flags = [("name", name.as_str()), ("to", &to), ("alias", &alias)];
        run(&session, "fissile function rollback --wait --timeout=10m", &flags).await
    })
}

#[derive(Deserialize)]
pub struct Publication {
    description: String,
}

pub fn publish(session: Session, function: Function, Publication { description }: Publication) -> Answer {
    feed::writing(async move |_| {
        run(&session, "fissile function publish", &[("name", &function.name_any()), ("description", &description)])
            .await
    })
}

/// With neither, all of the namespace's.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Letters {
    id: String,
    function: String,
}

pub fn on_dead_letters(session: Session, verb: String, Letters { id, function }: Letters) -> Answer {
    feed::writing(async move |_| {
        let words = format!("fissile function dlq {verb}{}", if id.is_empty() { " --all" } else { "" });
        run(&session, &words, &[("id", &id), ("function", &function)]).await
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Test {
    method: String,
    path: String,
    /// Each as `NAME: VALUE`.
    headers: Vec<String>,
    body: String,
    /// An alias or a version.
    qualifier: String,
    is_async: bool,
}

#[derive(Parser)]
struct Call {
    #[command(flatten)]
    flags: CallFlags,
}

/// The function's answer travels inside ours, so the browser takes none of it for this origin's own.
pub fn test(session: Session, function: Function, test: Test) -> Result<Answer> {
    let mut flags = vec![("method", test.method.as_str()), ("subpath", &test.path), ("body", &test.body)];
    flags.extend(test.headers.iter().map(|header| ("header", header.as_str())));
    let mut request = parse::<Call>("test", &flags)?.flags.request()?;
    if test.is_async {
        request.headers_mut().insert(headers::INVOKE_MODE, HeaderValue::from_static("async"));
    }
    Ok(feed::reporting(async move |feed| {
        let (cluster, mut name) = (session.cluster().await?, function.name_any());
        if !test.qualifier.is_empty() {
            name = format!("{name}:{}", test.qualifier);
        } else if let Err(why) = load::catch_up(cluster, &function).await {
            warning!("calling the function as it is: {why:#}");
        }
        let start = Instant::now();
        let response = gateway::call_once_known(cluster, &session.namespace, &name, &request).await?;
        let headers =
            response.headers().iter().map(|(name, it)| (name.as_str(), String::from_utf8_lossy(it.as_bytes())));
        let head = json!({
            "status": response.status().as_u16(),
            "headers": Vec::from_iter(headers),
            "durationMs": start.elapsed().as_secs_f64() * 1000.0,
        });
        feed.send(json!({"head": head})).await?;

        let (mut chunks, mut room) = (gateway::chunks_of(response), ANSWER_LIMIT);
        while let Some(chunk) = chunks.try_next().await? {
            feed.send(json!({"base64": BASE64_STANDARD.encode(&chunk[..chunk.len().min(room)])})).await?;
            let Some(left) = room.checked_sub(chunk.len()) else {
                let text = "This is only the first MiB of the answer; 'fissile fn test' prints all of it.";
                return feed.send(json!({"level": "warning", "text": text})).await;
            };
            room = left;
        }
        if test.qualifier.is_empty()
            && let Err(why) = load::expect_newest(cluster, &function).await
        {
            warning!("this is not the answer of the newest code: {why:#}");
        }
        Ok(())
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_looks_like_a_flag_stays_a_value() {
        let call = parse::<Call>("test", &[("body", "--method=PUT"), ("subpath", "")]).unwrap();
        let request = call.flags.request().unwrap();
        assert_eq!((request.method().as_str(), request.uri().path()), ("GET", "/"));
        assert_eq!(request.body(), "--method=PUT");
    }
}
