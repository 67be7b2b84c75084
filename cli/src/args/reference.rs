//! Writes docs/cli-reference.md from the command tree.

use clap::{Arg, ArgAction, Command, CommandFactory};

use super::{Cli, unserved};
use crate::help::EXAMPLE_HEADING;

const INTRODUCTION: &str = "# Command reference

<!-- Written by `fissile reference`. Change the help texts in cli/src, not this page. -->

[The command line](cli.md) explains what all commands share. These flags are global:

";

pub fn page() -> String {
    let root = Cli::command();
    let mut page = format!("{INTRODUCTION}{}", flag_table(&root));
    for command in root.get_subcommands() {
        describe(command, &[], &mut page);
    }
    page += "## Not supported\n\nThese commands and flags of Fission's fail, and name the missing feature.\n\n";
    page += "| Feature | Commands and flags |\n|---|---|\n";
    for feature in unserved::FEATURES {
        page += &format!("| {} | {} |\n", feature.name, code_list(feature.commands.iter().chain(feature.flags)));
    }
    page
}

pub fn example_of(command: &Command) -> Option<String> {
    command.get_after_help()?.to_string().strip_prefix(EXAMPLE_HEADING).map(str::to_owned)
}

fn describe(command: &Command, parents: &[&str], page: &mut String) {
    if command.is_hide_set() {
        return;
    }
    let path = [parents, &[command.get_name()]].concat();
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    *page += &format!("{} {}\n\n{about}.", "#".repeat(path.len() + 1), path.join(" "));
    if command.get_visible_aliases().next().is_some() {
        *page += &format!(" Also {}.", code_list(command.get_visible_aliases()));
    }
    *page += "\n\n";
    if let Some(example) = example_of(command) {
        *page += &format!("```sh\n{example}\n```\n\n");
    }
    *page += &flag_table(command);
    for subcommand in command.get_subcommands() {
        describe(subcommand, &path, page);
    }
}

fn flag_table(command: &Command) -> String {
    let rows: String = command.get_arguments().filter(|flag| !flag.is_hide_set()).map(flag_row).collect();
    if rows.is_empty() { rows } else { format!("| Flag | Meaning |\n|---|---|\n{rows}\n") }
}

fn flag_row(flag: &Arg) -> String {
    let longs = flag.get_long_and_visible_aliases().unwrap_or_default().into_iter().map(|long| format!("--{long}"));
    let mut names: Vec<_> = longs.chain(flag.get_short().map(|short| format!("-{short}"))).collect();
    if flag.is_positional() {
        names.push(flag.get_id().as_str().to_uppercase());
    }
    let mut meaning = flag.get_help().map(ToString::to_string).unwrap_or_default();
    if flag.get_action().takes_values() && !flag.is_require_equals_set() {
        let choices = flag.get_possible_values();
        if !choices.is_empty() {
            meaning += &format!(": {}", code_list(choices.iter().map(|choice| choice.get_name())));
        }
        if let [default] = flag.get_default_values() {
            meaning += &format!(" [default: {}]", default.to_string_lossy());
        }
    }
    if matches!(flag.get_action(), ArgAction::Append) {
        meaning += " (repeatable)";
    }
    if flag.is_required_set() {
        meaning += " (required)";
    }
    format!("| {} | {} |\n", code_list(names), meaning.replace('|', "\\|"))
}

fn code_list(words: impl IntoIterator<Item: AsRef<str>>) -> String {
    words.into_iter().map(|word| format!("`{}`", word.as_ref())).collect::<Vec<_>>().join(", ")
}
