//! `fn dlq`: the calls and events of one namespace that were given up.

use anyhow::{Result, ensure};
use clap::builder::NonEmptyStringValueParser;
use clap::{ArgGroup, Args, Subcommand};
use fissile_wire::state::InvocationId;
use fissile_wire::state::api::{self, Count, DeadLetter, DeadLetters, Selection};
use http::Method;
use http::header::CONTENT_TYPE;
use serde_json::{Value, json};

use crate::gateway::state;
use crate::help::example;
use crate::session::Session;
use crate::table::{self, Format};
use crate::verbs::Output;

const PAGE: usize = 500;

#[derive(Subcommand)]
pub enum Command {
    /// List the namespace's dead letters
    #[command(after_help = example("fissile fn dlq list --function resize -o wide"))]
    List {
        #[command(flatten)]
        filter: Filter,
        /// The most to list; 0 lists all
        #[arg(long, default_value_t = 100, value_name = "N")]
        limit: usize,
        #[command(flatten)]
        output: Output,
    },
    /// Print a dead letter as JSON, with its whole request
    #[command(after_help = example("fissile fn dlq show --id $CALL"))]
    Show {
        /// Its id
        #[arg(long)]
        id: InvocationId,
        /// Accepted for Fission's sake; an id is found in any queue
        #[arg(long, hide = true)]
        queue: Option<String>,
    },
    /// Try dead letters again, under the same ids
    #[command(group(ArgGroup::new("which").args(["id", "all", "function"]).required(true).multiple(true)))]
    #[command(after_help = example("fissile fn dlq redrive --id $CALL"))]
    Redrive(Chosen),
    /// Delete dead letters; with no flag, all of the namespace's
    #[command(after_help = example("fissile fn dlq purge --function resize"))]
    Purge(Chosen),
}

/// An empty value is refused, so that a script's unset variable does not choose everything.
#[derive(Args)]
pub struct Filter {
    /// Only those of this function
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    function: Option<String>,
    /// Only those meant for functions (asyncinv), or for Kafka (mq-egress-kafka)
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    queue: Option<String>,
}

#[derive(Args)]
pub struct Chosen {
    /// A dead letter's id
    #[arg(long, conflicts_with = "all")]
    id: Vec<InvocationId>,
    /// All of the namespace's
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    filter: Filter,
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::List { filter, limit, output } => {
                print(&filter.list(session, if limit == 0 { usize::MAX } else { limit }).await?, output.format)
            }
            Self::Show { id, .. } => {
                let request = state::request(Method::GET, api::DEAD_LETTER_SHOW, &[("id", &id.to_string())]);
                table::print_document(state::ask::<Value>(session, request, "").await?, Format::Json)
            }
            Self::Redrive(chosen) => chosen.apply(session, api::DEAD_LETTER_REDRIVE, "redrove").await,
            Self::Purge(chosen) => chosen.apply(session, api::DEAD_LETTER_PURGE, "purged").await,
        }
    }
}

impl Filter {
    fn query(&self) -> [(&str, &str); 2] {
        [("function", &self.function), ("queue", &self.queue)].map(|(name, it)| (name, it.as_deref().unwrap_or("")))
    }

    async fn list(&self, session: &Session, limit: usize) -> Result<Vec<DeadLetter>> {
        let (mut letters, mut token) = (Vec::new(), String::new());
        while letters.len() < limit {
            let size = PAGE.min(limit - letters.len()).to_string();
            let query = [self.query(), [("limit", &size), ("token", &token)]].concat();
            let request = state::request(Method::GET, api::DEAD_LETTER_LIST, &query);
            let page: DeadLetters = state::ask(session, request, "").await?;
            letters.extend(page.messages);
            let Some(next) = page.next_token else { return Ok(letters) };
            token = next;
        }
        note!("There may be more than these {limit}; --limit 0 lists all.");
        Ok(letters)
    }
}

impl Chosen {
    async fn apply(mut self, session: &Session, path: &str, verb: &str) -> Result<()> {
        self.id.sort();
        self.id.dedup();
        let named = self.id.len() as u64;
        let selection = serde_json::to_vec(&Selection { all: self.id.is_empty(), ids: self.id })?;
        let request = state::request(Method::POST, path, &self.filter.query()).header(CONTENT_TYPE, "application/json");
        let Count { count } = state::ask(session, request, selection).await?;
        say!("{verb} {count} dead-lettered invocation(s)");
        ensure!(count >= named, "{} of the ids not found in namespace {}", named - count, session.namespace);
        Ok(())
    }
}

fn print(letters: &[DeadLetter], format: Format) -> Result<()> {
    const HEADINGS: [&str; 9] =
        ["ID", "NAMESPACE", "FUNCTION", "REASON", "ATTEMPTS", "DIED", "SOURCE", "REQUEST", "CAUSE"];
    match format {
        Format::Table | Format::Wide => {
            let shown = if format == Format::Wide { HEADINGS.len() } else { 6 };
            let rows = letters.iter().map(|letter| cells(letter.clone()).into_iter().take(shown).collect());
            table::print_rows(&HEADINGS[..shown], rows.collect());
        }
        Format::Name => letters.iter().for_each(|letter| say!("{}", letter.id)),
        Format::Json | Format::Yaml => table::print_document(json!(letters), format)?,
    }
    Ok(())
}

fn cells(letter: DeadLetter) -> [String; 9] {
    [
        letter.id.to_string(),
        letter.namespace,
        letter.function.or(letter.topic.map(|topic| format!("topic/{topic}"))).unwrap_or_default(),
        letter.reason,
        letter.attempts.to_string(),
        letter.died_at,
        letter.source,
        letter.request_id,
        letter.cause,
    ]
}
