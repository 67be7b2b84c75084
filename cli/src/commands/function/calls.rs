//! `fn calls`: the recent calls of a namespace's functions.

use anyhow::Result;
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use fissile_crds::Function;
use fissile_wire::state::history::{CallRecord, Calls as Page};
use jiff::Timestamp;
use serde_json::json;

use crate::flag_values::moment;
use crate::gateway::history::{self, CallQuery};
use crate::session::Session;
use crate::table::{self, Format};
use crate::verbs::Output;

const HEADINGS: [&str; 11] =
    ["TIME", "FUNCTION", "TRIGGER", "VERSION", "STATUS", "DURATION", "START", "REQUEST", "METHOD", "TRACE", "CAUSE"];
/// The columns that only `-o wide` has.
const WIDE: std::ops::Range<usize> = 8..10;

#[derive(Args)]
pub struct Calls {
    /// Only those of this function
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// Only those that failed, which includes every status from 400
    #[arg(long)]
    failed: bool,
    /// Only those since then: a duration such as 1h, or a time such as 2027-01-15T08:00:00Z
    #[arg(long, value_parser = moment, value_name = "WHEN")]
    since: Option<Timestamp>,
    /// Only those with this X-Fission-Request-ID
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    request_id: Option<String>,
    /// The most to list, from the newest
    #[arg(long, default_value_t = 100, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=2000))]
    limit: u16,
    #[command(flatten)]
    output: Output,
}

impl Calls {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self { name, failed, since, request_id, limit, output } = self;
        let query = CallQuery { function: name, failed, since, request_id, limit: limit.into() };
        let Page { calls, has_more } = history::calls(session, &query).await?;
        if let Some(name) = query.function.as_ref().filter(|_| calls.is_empty()) {
            // A deleted function may still have calls, but a misspelt one has none.
            session.cluster().await?.get_as::<Function>(&session.namespace, name).await?;
        }
        match output.format {
            Format::Table | Format::Wide if calls.is_empty() => {
                note!("no such call is recorded in namespace {}; a call takes two seconds to show", session.namespace)
            }
            Format::Table | Format::Wide => print(&calls, output.format == Format::Wide),
            Format::Name => calls.iter().for_each(|call| say!("{}", call.request_id)),
            Format::Json | Format::Yaml => table::print_document(json!(calls), output.format)?,
        }
        if has_more {
            note!("there are more than these {limit}; raise --limit, or narrow the search");
        }
        Ok(())
    }
}

fn print(calls: &[CallRecord], is_wide: bool) {
    let hidden = if is_wide { 0..0 } else { WIDE };
    let mut headings = Vec::from(HEADINGS);
    headings.drain(hidden.clone());
    let row = |call: &CallRecord| {
        let mut cells = Vec::from(cells(call.clone()));
        cells.drain(hidden.clone());
        cells
    };
    table::print_rows(&headings, calls.iter().map(row).collect());
}

fn cells(call: CallRecord) -> [String; HEADINGS.len()] {
    [
        format!("{:.3}", Timestamp::from_millisecond(call.at_ms).unwrap_or_default()),
        call.function,
        call.trigger,
        call.version.unwrap_or_default(),
        call.status.to_string(),
        match call.duration_us as f64 / 1000.0 {
            millis @ ..1000.0 => format!("{millis:.1}ms"),
            millis => format!("{:.2}s", millis / 1000.0),
        },
        if call.cold { "cold" } else { "warm" }.into(),
        call.request_id,
        call.method,
        call.trace_id.unwrap_or_default(),
        call.cause.unwrap_or_default(),
    ]
}
