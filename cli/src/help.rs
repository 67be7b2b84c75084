//! Shapes the help of commands.

use clap::builder::StyledStr;

pub const EXAMPLE_HEADING: &str = "Example:\n  ";

pub fn example(line: &str) -> StyledStr {
    format!("{EXAMPLE_HEADING}{line}").into()
}

/// For `mut_arg`, where `create` demands a flag that `update` does not.
pub fn required(flag: clap::Arg) -> clap::Arg {
    flag.required(true)
}
