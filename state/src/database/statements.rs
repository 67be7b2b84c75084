//! Shorthands for statements, and statements over many rows. Values are always bound, and never part of the text.

use sqlx::{
    Any, AnyConnection, AssertSqlSafe,
    any::{AnyArguments, AnyRow},
};

pub type Query = sqlx::query::Query<'static, Any, AnyArguments>;

/// The lengths of lists are powers of two up to this, so that few statements have to be prepared.
const MOST_ROWS: usize = 64;

/// A statement with its values for `$1`, `$2` and so on.
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => { sqlx::query($text)$(.bind($value))* };
}

/// The same, for one whose rows are read as tuples.
macro_rules! rows {
    ($text:expr $(, $value:expr)* $(,)?) => { sqlx::query_as($text)$(.bind($value))* };
}
pub(crate) use {rows, sql};

pub fn is_sqlite(connection: &AnyConnection) -> bool {
    connection.backend_name() == "SQLite"
}

/// Runs `statement`, in which `{rows}` stands for a list of rows of `columns` values each.
pub async fn insert_many<T>(
    connection: &mut AnyConnection,
    (statement, columns): (&'static str, usize),
    mut rows: &[T],
    bind: impl Fn(Query, &T) -> Query,
) -> sqlx::Result<()> {
    while !rows.is_empty() {
        let (these, rest) = rows.split_at(MOST_ROWS.min(1 << rows.len().ilog2()));
        let row = |index| format!("({})", placeholders(connection, index * columns, columns));
        let text = statement.replace("{rows}", &(0..these.len()).map(row).collect::<Vec<_>>().join(","));
        these.iter().fold(sqlx::query(AssertSqlSafe(text)), &bind).execute(&mut *connection).await?;
        rows = rest;
    }
    Ok(())
}

/// Runs `statement`, in which `{ids}` stands for a list of ids. `{value}` may stand before it, for `value`.
pub async fn for_ids(
    connection: &mut AnyConnection,
    statement: &'static str,
    value: Option<&str>,
    ids: &[String],
) -> sqlx::Result<Vec<AnyRow>> {
    let mut found = Vec::new();
    for ids in ids.chunks(MOST_ROWS) {
        let length = ids.len().next_power_of_two();
        let text = statement.replace("{value}", &placeholders(connection, 0, 1));
        let text = text.replace("{ids}", &placeholders(connection, value.iter().count(), length));
        let all = value.into_iter().chain(ids.iter().map(String::as_str).cycle().take(length));
        found.extend(all.fold(sqlx::query(AssertSqlSafe(text)), Query::bind).fetch_all(&mut *connection).await?);
    }
    Ok(found)
}

/// SQLite takes `$1` too, but looks each such name up in a list, which is slow for hundreds.
fn placeholders(connection: &AnyConnection, before: usize, count: usize) -> String {
    match is_sqlite(connection) {
        true => vec!["?"; count].join(","),
        false => (1..=count).map(|number| format!("${}", before + number)).collect::<Vec<_>>().join(","),
    }
}

/// PostgreSQL's text cannot hold a zero byte, and a cause need not be long.
pub fn short_text(text: &str) -> String {
    text.chars().filter(|c| *c != '\0').take(1024).collect()
}

pub fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("our types have a JSON form")
}
