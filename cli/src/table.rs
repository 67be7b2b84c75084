//! How objects are printed.

mod columns;
mod pods;

use anyhow::Result;
use clap::ValueEnum;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

pub use self::{
    columns::methods,
    pods::{pod_state, print_pods},
};
use crate::json::Fields;
use crate::kind::Kind;

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Wide,
    Json,
    Yaml,
    Name,
}

pub fn print_objects(kind: Kind, objects: Vec<Value>, format: Format) -> Result<()> {
    print(objects, format, |objects| columns::print(kind, objects, format == Format::Wide))
}

/// Prints a list in a format for programs, or else leaves it to `for_people`.
pub fn print(mut objects: Vec<Value>, format: Format, for_people: impl FnOnce(&[Value])) -> Result<()> {
    objects.iter_mut().for_each(|object| object.unset("metadata.managedFields"));
    match format {
        Format::Table | Format::Wide => for_people(&objects),
        Format::Name => objects.iter().for_each(|object| say!("{}", object.name())),
        Format::Json | Format::Yaml => print_document(objects.into(), format)?,
    }
    Ok(())
}

/// YAML, unless JSON or the name is asked for.
pub fn print_document(mut document: Value, format: Format) -> Result<()> {
    document.unset("metadata.managedFields");
    match format {
        Format::Json => say!("{document:#}"),
        Format::Name => say!("{}", document.name()),
        _ => crate::output::write(yaml(&[document])?.as_bytes()),
    }
    Ok(())
}

pub fn yaml(documents: &[Value]) -> Result<String> {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    let texts = documents.iter().map(|document| serde_saphyr::to_string_with_options(document, options.clone()));
    Ok(texts.collect::<Result<Vec<_>, _>>()?.join("---\n"))
}

pub fn print_rows(headings: &[&str], mut rows: Vec<Vec<String>>) {
    rows.insert(0, headings.iter().map(|heading| heading.to_string()).collect());
    for cell in rows.iter_mut().flatten() {
        *cell = if cell.is_empty() { "-".to_owned() } else { printable(cell) };
    }
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..headings.len()).map(width).collect();
    for row in &rows {
        let padded = |(cell, width): (&String, &usize)| cell.clone() + &" ".repeat(width + 2 - cell.chars().count());
        say!("{}", row.iter().zip(&widths).map(padded).collect::<String>().trim_end());
    }
}

/// Text of somebody else's, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// As a condition's status is written. Empty if it is not known.
pub fn truth(value: Option<bool>) -> String {
    value.map_or("", |holds| if holds { "True" } else { "False" }).to_owned()
}

pub fn age(then: Timestamp) -> String {
    match Timestamp::now().duration_since(then).as_secs().max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7_200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}
