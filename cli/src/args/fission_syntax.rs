//! Rewrites what Fission's flag parser accepts into what clap does: `--switch=false`, values that start with a
//! dash, and words that belong to no flag.

use std::ffi::OsString;
use std::path::Path;

use clap::{Arg, Command};

use super::unserved;

#[derive(Default)]
pub struct Line {
    pub words: Vec<OsString>,
    pub ignored: Vec<String>,
}

pub fn rewrite(root: &Command, words: impl IntoIterator<Item = OsString>) -> Result<Line, String> {
    let mut words = words.into_iter();
    let mut line = Line { words: words.next().into_iter().collect(), ..Line::default() };
    let (mut command, mut path) = (root, Vec::new());
    let mut last_switch = None;
    let mut spec_directory = OsString::from("specs");

    while let Some(word) = words.next() {
        let after_switch = last_switch.take();
        let Some(text) = word.to_str().filter(|text| *text != "-") else {
            line.words.push(word);
            continue;
        };
        if !text.starts_with('-') {
            if let Some(subcommand) = command.find_subcommand(text) {
                command = subcommand;
                path.push(command.get_name());
            } else if command.has_subcommands() {
                unserved::check_command(&path, text)?;
                line.words.extend([word].into_iter().chain(words));
                return Ok(line);
            } else if command.get_positionals().next().is_none() {
                if let (Some(switch), Some(false)) = (after_switch, truth(text)) {
                    return Err(format!("'--{switch} {text}' would turn --{switch} on; write --{switch}=false"));
                }
                line.ignored.push(text.to_owned());
                continue;
            }
            line.words.push(word);
            continue;
        }

        let (name, attached) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        let Some((flag, long)) = find(command, name).and_then(|flag| Some((flag, flag.get_long()?))) else {
            unserved::check_flag(&path, name)?;
            // clap may know it, as a bundle such as `-fd`, and otherwise explains best.
            let takes_next = ends_in_a_flag_with_a_value(command, text);
            line.words.push(word);
            line.words.extend(takes_next.then(|| words.next()).flatten());
            continue;
        };
        let switch = format!("--{long}");
        if takes_a_value(flag) {
            let Some(value) = attached.map(OsString::from).or_else(|| words.next()) else {
                line.words.push(word);
                break;
            };
            let mut joined = OsString::from(switch + "=");
            joined.push(&value);
            line.words.push(joined);
            if long == "specdir" {
                spec_directory = value;
            }
            continue;
        }
        let is_on = attached.map_or(Some(true), truth).ok_or_else(|| format!("{switch} takes true or false"))?;
        last_switch = Some(long);
        if flag.get_action().takes_values() {
            line.words.push(format!("{switch}={is_on}").into());
        } else if is_on {
            line.words.push(switch.into());
        } else {
            line.words.retain(|earlier| *earlier != *switch);
        }
    }

    let is_elsewhere = |word: &&String| truth(word).is_none() && !is_same_place(word, &spec_directory);
    match line.ignored.iter().find(is_elsewhere) {
        Some(word) if path.first() == Some(&"spec") => {
            Err(format!("'{word}' would be ignored; name the directory with --specdir {word}"))
        }
        // An id that was ignored would leave `purge` to delete everything.
        _ if path.starts_with(&["function", "dlq"]) && !line.ignored.is_empty() => {
            Err(format!("'{}' belongs to no flag; name each dead letter with --id", line.ignored[0]))
        }
        _ => Ok(line),
    }
}

fn find<'a>(command: &'a Command, name: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|flag| match name.strip_prefix("--") {
        Some(long) => flag.get_long() == Some(long) || flag.get_all_aliases().is_some_and(|all| all.contains(&long)),
        None => flag.get_short().is_some_and(|short| name == format!("-{short}")),
    })
}

/// A switch that an update can turn off has a value too, but only after `=`.
fn takes_a_value(flag: &Arg) -> bool {
    flag.get_action().takes_values() && !flag.is_require_equals_set()
}

fn ends_in_a_flag_with_a_value(command: &Command, bundle: &str) -> bool {
    let mut letters = bundle.chars().skip(1).map(|letter| find(command, &format!("-{letter}")));
    let first_with_value = letters.find(|flag| flag.is_none_or(takes_a_value));
    first_with_value.flatten().is_some() && letters.next().is_none()
}

/// Go's spellings.
fn truth(word: &str) -> Option<bool> {
    match word.to_ascii_lowercase().as_str() {
        "true" | "t" | "1" => Some(true),
        "false" | "f" | "0" => Some(false),
        _ => None,
    }
}

fn is_same_place(one: impl AsRef<Path>, other: impl AsRef<Path>) -> bool {
    let full = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    full(one.as_ref()) == full(other.as_ref())
}
