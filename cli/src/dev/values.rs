//! Secrets, ConfigMaps and variables, from files on this machine.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use fissile_crds::{Environment, Function};
use fissile_wire::runtime::{CONFIG_MAPS_DIRECTORY, SECRETS_DIRECTORY};
use k8s_openapi::api::core::v1::{ConfigMap, EnvFromSource, EnvVar};
use kube::ResourceExt;

use crate::flag_values::{Pair, pair};
use crate::text;

/// What Kubernetes allows a Secret.
const MAX_BYTES: u64 = 1 << 20;

type Keys = BTreeMap<String, Vec<u8>>;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Secrets and variables")]
pub struct DataFlags {
    /// A Secret: a file of KEY=VALUE lines, or a folder with a file for each key
    #[arg(long, value_name = "NAME=PATH", value_parser = named_path)]
    secret: Vec<Pair>,
    /// A ConfigMap, in the same way
    #[arg(long, value_name = "NAME=PATH", value_parser = named_path)]
    configmap: Vec<Pair>,
    /// A file of KEY=VALUE lines, as variables of every function
    #[arg(long, visible_alias = "env-file", value_name = "FILE")]
    env_from: Vec<PathBuf>,
    /// One such variable; it outranks the files
    #[arg(short = 'e', long, value_name = "KEY=VALUE", value_parser = pair)]
    env_var: Vec<Pair>,
}

/// All that one function gets.
#[derive(Clone, Default, PartialEq)]
pub struct Values {
    pub variables: BTreeMap<String, String>,
    /// By their path in a pod, without the leading slash.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Secret,
    ConfigMap,
}

fn named_path(text: &str) -> Result<Pair, &'static str> {
    pair(text).map_err(|_| "expected NAME=PATH, since nothing is read from a cluster")
}

impl DataFlags {
    pub fn secret_names(&self) -> impl Iterator<Item = &str> {
        self.secret.iter().map(|(name, _)| name.as_str())
    }

    pub fn config_map_names(&self) -> impl Iterator<Item = &str> {
        self.configmap.iter().map(|(name, _)| name.as_str())
    }
}

/// Where Secrets and ConfigMaps come from.
pub struct Data<'a> {
    pub flags: &'a DataFlags,
    /// Those of the specs, which the flags outrank.
    pub config_maps: &'a [ConfigMap],
}

impl Data<'_> {
    /// The Environment's variables, under the Function's, under those of the flags.
    pub fn values_of(&self, function: &Function, environment: Option<&Environment>) -> Result<Values> {
        let (mut values, spec) = (Values::default(), &function.spec);
        let namespace = &function.namespace().unwrap_or_default();
        let mounts = [
            (Kind::Secret, SECRETS_DIRECTORY, &spec.secrets),
            (Kind::ConfigMap, CONFIG_MAPS_DIRECTORY, &spec.configmaps),
        ];
        for (kind, root, references) in mounts {
            for reference in references {
                let folder = match reference.mount_path.as_str() {
                    "" => format!("{namespace}/{}", reference.name),
                    path => path.to_owned(),
                };
                let folder = PathBuf::from(format!("{}/{folder}", root.trim_start_matches('/')));
                let data = self.keys(kind, namespace, &reference.name, None)?;
                values.files.extend(data.into_iter().map(|(key, value)| (folder.join(key), value)));
            }
        }

        let container = environment.and_then(|environment| environment.spec.runtime.container.as_deref());
        for source in container.iter().flat_map(|container| container.env_from.iter().flatten()).chain(&spec.env_from) {
            values.variables.extend(self.variables_from(namespace, source)?);
        }
        for variable in container.iter().flat_map(|container| container.env.iter().flatten()).chain(&spec.env) {
            values.variables.extend(self.value_of(namespace, variable)?.map(|value| (variable.name.clone(), value)));
        }
        for path in &self.flags.env_from {
            values.variables.extend(read_pairs(path)?);
        }
        values.variables.extend(self.flags.env_var.clone());
        Ok(values)
    }

    pub fn secret(&self, namespace: &str, name: &str) -> Result<Keys> {
        self.keys(Kind::Secret, namespace, name, None)
    }

    fn variables_from(&self, namespace: &str, source: &EnvFromSource) -> Result<Vec<Pair>> {
        let data = match (&source.secret_ref, &source.config_map_ref) {
            (Some(secret), _) => self.keys(Kind::Secret, namespace, &secret.name, secret.optional)?,
            (_, Some(config_map)) => self.keys(Kind::ConfigMap, namespace, &config_map.name, config_map.optional)?,
            _ => Keys::new(),
        };
        let prefix = source.prefix.as_deref().unwrap_or_default();
        Ok(data.iter().map(|(key, value)| (format!("{prefix}{key}"), String::from_utf8_lossy(value).into())).collect())
    }

    /// `None` for what is optional and absent, and for a field of the pod.
    fn value_of(&self, namespace: &str, variable: &EnvVar) -> Result<Option<String>> {
        let Some(source) = &variable.value_from else { return Ok(Some(variable.value.clone().unwrap_or_default())) };
        let (kind, name, key, optional) = match (&source.secret_key_ref, &source.config_map_key_ref) {
            (Some(it), _) => (Kind::Secret, &it.name, &it.key, it.optional),
            (_, Some(it)) => (Kind::ConfigMap, &it.name, &it.key, it.optional),
            _ => return Ok(None),
        };
        let value = self.keys(kind, namespace, name, optional)?.remove(key);
        ensure!(
            value.is_some() || optional == Some(true),
            "{name} has no key {key}, for the variable {}",
            variable.name
        );
        Ok(value.map(|value| String::from_utf8_lossy(&value).into()))
    }

    fn keys(&self, kind: Kind, namespace: &str, name: &str, optional: Option<bool>) -> Result<Keys> {
        let (given, noun, flag) = match kind {
            Kind::Secret => (&self.flags.secret, "Secret", "--secret"),
            Kind::ConfigMap => (&self.flags.configmap, "ConfigMap", "--configmap"),
        };
        let is_it = |it: &&ConfigMap| it.name_any() == name && it.namespace().as_deref() == Some(namespace);
        let in_specs = self.config_maps.iter().find(is_it).filter(|_| kind == Kind::ConfigMap);
        match (given.iter().rfind(|(given, _)| given == name), in_specs) {
            (Some((_, path)), _) => read_data(path.as_ref()).with_context(|| format!("{noun} {name}")),
            (None, Some(config_map)) => keys_of(config_map.clone()),
            (None, None) if optional == Some(true) => Ok(Keys::new()),
            (None, None) => bail!("it needs {noun} {name}; give that with {flag} {name}=PATH"),
        }
    }
}

fn keys_of(config_map: ConfigMap) -> Result<Keys> {
    let binary = config_map.binary_data.into_iter().flatten().map(|(key, value)| (key, value.0));
    let keys: Keys =
        binary.chain(config_map.data.into_iter().flatten().map(|(key, text)| (key, text.into()))).collect();
    match keys.keys().find(|key| !is_key(key)) {
        Some(key) => bail!("{key:?} cannot be the key of a ConfigMap"),
        None => Ok(keys),
    }
}

/// By Kubernetes' rule, which makes it safe as a file's name.
fn is_key(text: &str) -> bool {
    !["", ".", ".."].contains(&text) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}

fn read_data(path: &Path) -> Result<Keys> {
    let Ok(entries) = fs::read_dir(path) else {
        return Ok(read_pairs(path)?.into_iter().map(|(key, value)| (key, value.into_bytes())).collect());
    };
    let (mut data, mut size) = (Keys::new(), 0);
    for file in entries.flatten().map(|entry| entry.path()).filter(|path| path.is_file()) {
        size += file.metadata()?.len();
        ensure!(size <= MAX_BYTES, "{} holds more than 1 MiB", path.display());
        let value = fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
        data.insert(file.file_name().unwrap_or_default().to_string_lossy().into(), value);
    }
    Ok(data)
}

fn read_pairs(path: &Path) -> Result<Vec<Pair>> {
    // It is read again and again, which a pipe does not allow.
    ensure!(path.is_file(), "there is no file {}", path.display());
    let text = text::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    parse_pairs(&text.replace("\r\n", "\n").replace('\r', "\n")).with_context(|| path.display().to_string())
}

/// An error names the line but does not quote it, since it may hold a password.
fn parse_pairs(text: &str) -> Result<Vec<Pair>> {
    let lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let parse = |(number, line): (usize, &str)| {
        let (key, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=').unwrap_or_default();
        let (key, value) = (key.trim(), value.trim());
        ensure!(is_key(key), "line {number} is not KEY=VALUE");
        let value = match value.chars().next().filter(|first| ['"', '\''].contains(first)) {
            Some(quote) => value[1..]
                .strip_suffix(quote)
                .with_context(|| format!("line {number} must end with its closing quote"))?,
            // Some tools take the rest for a comment, and others for part of the value.
            None if value.contains(" #") => {
                bail!("line {number} has a # after its value; quote the value, or move the comment")
            }
            None => value,
        };
        Ok((key.to_owned(), value.to_owned()))
    };
    lines.map(parse).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn lines_are_read_as_people_write_them_and_a_bad_one_is_not_quoted() {
        let pairs = parse_pairs("# note\r\n\r\nA=1=2#$B\r\nexport B = \" two \"\nC='it\"s'\nD=\n").unwrap();
        let expected = [("A", "1=2#$B"), ("B", " two "), ("C", "it\"s"), ("D", "")];
        assert_eq!(pairs, expected.map(|(key, value)| (key.to_owned(), value.to_owned())));
        for bad in ["hush", "=hush", "../up=hush", "A=hush # note", "A=\"hush", "A=\""] {
            let error = parse_pairs(&format!("A=1\n{bad}")).unwrap_err().to_string();
            assert!(error.contains("line 2") && !error.contains("hush"), "{error}");
        }
    }

    #[test]
    fn a_function_gets_only_what_it_names() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("password"), "hush\n").unwrap();
        let given = |name: &str| (name.to_owned(), folder.path().display().to_string());
        let flags = DataFlags {
            secret: vec![given("db"), given("unused")],
            env_var: vec![("MODE".into(), "flag".into())],
            ..DataFlags::default()
        };
        let values = |spec| {
            let function = json!({"metadata": {"name": "f", "namespace": "shop"}, "spec": spec});
            Data { flags: &flags, config_maps: &[] }
                .values_of(&serde_json::from_value(function).unwrap(), None)
                .map_err(|error| error.to_string())
        };
        let key = |name, key| json!({"name": "KEY", "valueFrom": {"secretKeyRef": {"name": name, "key": key}}});
        let found = values(json!({
            "secrets": [{"name": "db"}],
            "envFrom": [{"prefix": "DB_", "secretRef": {"name": "db"}}, {"configMapRef": {"name": "no", "optional": true}}],
            "env": [{"name": "MODE", "value": "spec"}, key("db", "password")],
        }));
        let Values { variables, files } = found.unwrap();
        assert_eq!(json!(variables), json!({"DB_password": "hush\n", "KEY": "hush\n", "MODE": "flag"}));
        assert_eq!(files, [("secrets/shop/db/password".into(), b"hush\n".into())].into());

        assert!(values(json!({"configmaps": [{"name": "db"}]})).err().unwrap().contains("--configmap db=PATH"));
        assert!(values(json!({"env": [key("db", "user")]})).err().unwrap().contains("no key user"));
    }
}
