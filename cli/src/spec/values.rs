//! The values that make one spec directory fit several stages.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;

use crate::flag_values::{Pair, pair};
use crate::text;
use crate::yaml::{self, Fault, Node, Shape};

const NAMESPACE: &str = "namespace";
/// Bounds what a text grows to.
const FILLED_LIMIT: usize = 1 << 20;

pub type Values = BTreeMap<String, String>;

#[derive(Args, Default)]
pub struct ValueFlags {
    /// A value for ${KEY} in the specs; it outranks --values
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    set: Vec<Pair>,
    /// A YAML file of KEY: VALUE; it outranks the DeploymentConfig's values, and a later file an earlier one
    #[arg(long = "values", value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

/// What becomes of `${KEY}`.
#[derive(Default)]
pub enum Filling {
    /// It is text like any other.
    #[default]
    Off,
    /// It stays for a later run, and is let through where a number is expected.
    Deferred,
    With(Values),
}

impl ValueFlags {
    /// `defaults` are those of the DeploymentConfig.
    pub fn filling(&self, defaults: Option<Values>, namespace: &str) -> Result<Filling> {
        if defaults.is_none() && self.set.is_empty() && self.files.is_empty() {
            return Ok(Filling::Off);
        }
        let mut values = defaults.unwrap_or_default();
        for file in &self.files {
            values.extend(read_file(file)?);
        }
        values.extend(self.set.iter().cloned());
        let is_taken = values.insert(NAMESPACE.into(), namespace.into()).is_some();
        ensure!(!is_taken, "the value '{NAMESPACE}' cannot be set; it is the run's namespace, which --namespace gives");
        Ok(Filling::With(values))
    }
}

fn read_file(file: &Path) -> Result<Values> {
    let text = text::read(file).with_context(|| file.display().to_string())?;
    let read = || {
        let documents = yaml::parse(&text)?;
        documents.iter().try_fold(Values::new(), |mut all, document| {
            all.extend(from_map(&document.root)?);
            Ok(all)
        })
    };
    read().map_err(|fault: Fault| anyhow!("{}:{}: {}", file.display(), fault.line, fault.message))
}

/// Each value is its text as it was written, so `1.10` and `no` stay what they are.
pub fn from_map(node: &Node) -> Result<Values, Fault> {
    let members = match &node.shape {
        Shape::Null => &[][..],
        Shape::Map(members) => members,
        _ => return Err(Fault::new(node.line, "expected values, as lines of KEY: VALUE")),
    };
    let value = |member: &yaml::Member| match &member.value.shape {
        Shape::Scalar { text, .. } => Ok((member.key.clone(), text.clone())),
        Shape::Null => {
            Err(Fault::new(member.line, format!("{}: it has no value; write \"\" for an empty one", member.key)))
        }
        _ => Err(Fault::new(member.line, format!("{}: expected a single value, not a list or a map", member.key))),
    };
    members.iter().map(value).collect()
}

/// What a value holds is not looked at again.
pub fn fill<'a>(text: &'a str, values: &Values) -> Result<Cow<'a, str>, String> {
    if !text.contains("${") {
        return Ok(text.into());
    }
    let (mut filled, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            filled.extend([before, "${"]);
            rest = after;
            continue;
        }
        let (key, after) = after.split_once('}').ok_or("a ${ has no }; write $${ for the two characters themselves")?;
        let key: String = key.chars().take(256).collect();
        let missing = || {
            format!("${{{key}}} has no value; give one with --set or --values, or write $${{{key}}} to keep the text")
        };
        filled.extend([before, values.get(&key).ok_or_else(missing)?]);
        if filled.len() > text.len() + FILLED_LIMIT {
            return Err(format!("its values are past the limit of {} MiB", FILLED_LIMIT >> 20));
        }
        rest = after;
    }
    Ok((filled + rest).into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_a_whole_placeholder_is_filled() {
        let values = Values::from([("a".into(), "1".into())]);
        assert_eq!(fill("${a}-$a-$$-{a}-$${a}-${a}", &values).unwrap(), "1-$a-$$-{a}-${a}-1");
        assert!(fill("x${b}", &values).unwrap_err().starts_with("${b} has no value"));
        assert!(fill("x${a", &values).unwrap_err().starts_with("a ${ has no }"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_value_and_an_escaped_text_come_out_as_they_went_in(text in "[${}a:\n é]{0,12}") {
            let values = Values::from([("a".into(), text.clone())]);
            prop_assert_eq!(fill("${a}", &values).unwrap(), &*text);
            let escaped = text.replace("${", "$${");
            prop_assert_eq!(fill(&escaped, &values).unwrap(), &*text);
        }
    }
}
