//! Fission's commands and flags that are refused by name, each with the reason.

pub struct Feature {
    pub name: &'static str,
    pub commands: &'static [&'static str],
    /// A final `*` stands for any ending.
    pub flags: &'static [&'static str],
}

pub const FEATURES: &[Feature] = &[
    Feature { name: "MCP tools", commands: &["function tools"], flags: &["--expose-as-mcp", "--tool-*"] },
    Feature { name: "log databases", commands: &[], flags: &["--trace-id", "--level"] },
    Feature { name: "workflows", commands: &["workflow", "wf"], flags: &[] },
    Feature { name: "plugins", commands: &["plugin", "plugins"], flags: &[] },
];

pub fn check_command(path: &[&str], word: &str) -> Result<(), String> {
    let full = [path, &[word]].concat().join(" ");
    refuse(&full, FEATURES.iter().find(|feature| feature.commands.contains(&full.as_str())))
}

/// For a flag that the command at `path` does not have.
pub fn check_flag(path: &[&str], flag: &str) -> Result<(), String> {
    if flag.ends_with("Namespace")
        || ["--ns", "--fns", "--envns", "--pkgns", "--triggerns", "--pod-namespace"].contains(&flag)
    {
        return Err(format!("{flag} is gone; use --namespace"));
    }
    if flag == "--package" && path.first() == Some(&"function") {
        return Err("--package is gone; give a file with --code, or an existing Package with --pkg".to_owned());
    }
    let matches = |known: &&str| known.strip_suffix('*').map_or(*known == flag, |start| flag.starts_with(start));
    refuse(flag, FEATURES.iter().find(|feature| feature.flags.iter().any(matches)))
}

fn refuse(what: &str, feature: Option<&Feature>) -> Result<(), String> {
    feature.map_or(Ok(()), |feature| Err(format!("'{what}' is not supported: Fissile has no {}", feature.name)))
}
