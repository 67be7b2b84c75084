//! The built-in topics.

use anyhow::Result;
use clap::Subcommand;
use fissile_crds::is_topic_name;
use fissile_wire::state::api::{self, Peek, PeekedEvent};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method};
use serde_json::json;

use crate::gateway::state;
use crate::help::example;
use crate::session::Session;
use crate::table::{self, Format};
use crate::verbs::Output;

const SHOWN_BYTES: usize = 120;

#[derive(Subcommand)]
pub enum Command {
    /// Add an event to a topic
    #[command(after_help = example(r#"fissile topic publish --topic orders --data '{"order": 7}'"#))]
    Publish {
        /// The topic, which its first event creates
        #[arg(long, value_parser = topic)]
        topic: String,
        /// The event's body
        #[arg(long)]
        data: String,
        /// The body's media type
        #[arg(long, default_value = "application/json", value_name = "TYPE")]
        content_type: HeaderValue,
        /// statestore is a built-in topic, and kafka one of the install's own brokers
        #[arg(long, default_value = "statestore", value_name = "TYPE", ignore_case = true)]
        #[arg(value_parser = ["statestore", "kafka"])]
        mqtype: String,
    },
    /// Show the last events that a built-in topic still holds
    #[command(after_help = example("fissile topic peek --topic orders --limit 3"))]
    Peek {
        /// The topic
        #[arg(long, value_parser = topic)]
        topic: String,
        /// How many events; at most 100
        #[arg(long, default_value_t = 10, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
        #[command(flatten)]
        output: Output,
    },
}

fn topic(name: &str) -> Result<String, &'static str> {
    is_topic_name(name).then(|| name.to_owned()).ok_or("use 1 to 249 letters, digits, '.', '_' and '-'")
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        let namespace = session.namespace.as_str();
        match self {
            Self::Publish { topic, data, content_type, mqtype } => {
                let mqtype = mqtype.to_ascii_lowercase();
                let query = [("namespace", namespace), ("topic", &topic), ("mqtype", &mqtype)];
                let request = state::request(Method::POST, api::TOPIC_PUBLISH, &query);
                state::send(session, request.header(CONTENT_TYPE, content_type), data).await?;
                say!("published to topic {topic:?} in namespace {namespace:?} ({mqtype})");
            }
            Self::Peek { topic, limit, output } => {
                let query = [("namespace", namespace), ("topic", &topic), ("limit", &limit.to_string())];
                let peek: Peek = state::ask(session, state::request(Method::GET, api::TOPIC_PEEK, &query), "").await?;
                match output.format {
                    Format::Table | Format::Wide => {
                        say!("head: {}", peek.head);
                        table::print_rows(&["SEQ", "TYPE", "AGE", "PAYLOAD"], peek.events.iter().map(row).collect());
                    }
                    Format::Name => peek.events.iter().for_each(|event| say!("{}", event.seq)),
                    format => table::print_document(json!(peek), format)?,
                }
            }
        }
        Ok(())
    }
}

fn row(event: &PeekedEvent) -> Vec<String> {
    let age = event.at.parse().map(table::age).unwrap_or_default();
    vec![event.seq.to_string(), event.content_type.clone(), age, preview(&event.payload)]
}

fn preview(payload: &[u8]) -> String {
    let text = String::from_utf8_lossy(payload);
    match text.floor_char_boundary(SHOWN_BYTES) {
        end if end < text.len() => format!("{}...", &text[..end]),
        _ => text.into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_payload_is_cut_between_characters() {
        assert_eq!(preview(&[b'a'; SHOWN_BYTES]), "a".repeat(SHOWN_BYTES));
        assert_eq!(preview(format!("a{}", "é".repeat(99)).as_bytes()), format!("a{}...", "é".repeat(59)));
        assert_eq!(preview(b"a\xff"), "a\u{fffd}");
    }
}
