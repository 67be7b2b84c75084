//! Reads a spec directory. It reports every fault that it can find, not only the first.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::shape::Reading;
use super::values::{self, Filling, Values};
use crate::code::patterns::Patterns;
use crate::json::Fields;
use crate::kind::API_VERSION;
use crate::resource::Resource;
use crate::text;
use crate::yaml::{self, Fault, Node, Shape};

pub const IGNORE_FILE: &str = ".specignore";
const ERRORS_SHOWN: usize = 50;
/// Kinds of Fission's that a spec directory may hold, and that an apply leaves alone.
const SKIPPED_KINDS: [&str; 4] = ["FissionTenant", "FunctionVersion", "Workflow", "WorkflowRun"];

/// One document, and where it stands.
pub struct Entry {
    pub value: Value,
    pub file: PathBuf,
    /// `None` for an item of a `List`.
    pub bytes: Option<Range<usize>>,
    /// Whether a number or a switch still waits for its value.
    pub has_gaps: bool,
    lines: HashMap<String, usize>,
}

impl Entry {
    /// The file, and the line of the field or of the nearest one above it that the file has.
    pub fn place(&self, field: &str) -> String {
        let cuts = field.rmatch_indices(['.', '[']).map(|(cut, _)| &field[..cut]);
        let line = [field].into_iter().chain(cuts).chain([""]).find_map(|path| self.lines.get(path));
        format!("{}:{}", self.file.display(), line.unwrap_or(&1))
    }

    pub fn about(&self, field: &str, message: impl Display) -> String {
        format!("{}: {field}: {message}", self.place(field))
    }
}

#[derive(Default)]
pub struct Findings {
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

impl Findings {
    /// Prints the warnings, and fails with the errors.
    pub fn report(&mut self) -> Result<()> {
        self.warnings.drain(..).for_each(|warning| warning!("{warning}"));
        self.fail_on_errors()
    }

    pub fn fail_on_errors(&self) -> Result<()> {
        match self.errors.as_slice() {
            [] => Ok(()),
            [only] => bail!("{only}"),
            all => bail!("the specs have {} errors:\n{}", all.len(), all[..all.len().min(ERRORS_SHOWN)].join("\n")),
        }
    }
}

#[derive(Default)]
pub struct Directory {
    /// What archives' paths start from: the spec directory's parent.
    pub root: PathBuf,
    pub deployment: Option<Entry>,
    pub objects: Vec<(Resource, Entry)>,
    pub recipes: Vec<Entry>,
    /// Documents with only the API group or only the kind of Fission's: perhaps misspelt.
    pub suspects: Vec<String>,
    pub findings: Findings,
    pub filling: Filling,
}

impl Directory {
    /// `filling` is given the DeploymentConfig's values. `others` are files in the directory that hold no specs.
    pub fn read(
        path: &Path,
        (ignore_file, others): (&Path, &[PathBuf]),
        filling: impl FnOnce(Option<Values>) -> Result<Filling>,
    ) -> Result<Self> {
        let others: Vec<_> = others.iter().filter_map(|file| file.canonicalize().ok()).collect();
        let mut files = files(path, ignore_file)?;
        files.retain(|file| others.is_empty() || !file.canonicalize().is_ok_and(|file| others.contains(&file)));
        let texts: Vec<_> = files.iter().map(|file| (file, text::read(file))).collect();
        let readable = texts.iter().filter_map(|(file, text)| Some((file, text.as_ref().ok()?)));
        let defaults = readable
            .filter_map(|(file, text)| Some(default_values(text)?.map_err(|fault| anyhow!(located(file, &fault)))))
            .next();

        let mut directory = Self { root: root_of(path)?, filling: filling(defaults.transpose()?)?, ..Self::default() };
        for (file, text) in texts {
            match text {
                Ok(text) => directory.add_file(file, &text),
                Err(error) => directory.findings.errors.push(format!("{}: {error:#}", file.display())),
            }
        }
        directory.objects.sort_by_key(|(kind, _)| *kind);
        Ok(directory)
    }

    pub fn deployment_field(&self, field: &str) -> &str {
        self.deployment.as_ref().map_or("", |config| config.value.text(field))
    }

    pub fn add_file(&mut self, file: &Path, text: &str) {
        match yaml::parse(text) {
            Ok(documents) => documents.into_iter().for_each(|it| self.add(file, &it.root, Some(it.bytes))),
            Err(fault) => self.findings.errors.push(located(file, &fault)),
        }
    }

    fn add(&mut self, file: &Path, node: &Node, bytes: Option<Range<usize>>) {
        let field = |key| node.get(key).and_then(|value| value.text()).unwrap_or_default().trim();
        let (kind, version) = (field("kind"), field("apiVersion"));
        let is = |name: &str| kind.eq_ignore_ascii_case(name);
        let at = |message: String| located(file, &Fault::new(node.line, message));
        let items = node.get("items").filter(|_| kind.ends_with("List")).map_or(node, |items| items);
        if let Shape::List(items) = &items.shape {
            return items.iter().for_each(|item| self.add(file, item, None));
        }

        let is_ours = version.is_empty() || version.starts_with("fission.io");
        // Whoever has encrypted a ConfigMap applies it with another tool.
        let is_plain_core = version == "v1" && node.get("sops").is_none();
        let is_of_group = |known: &Resource| if known.own().is_some() { is_ours } else { is_plain_core };
        let known = Resource::in_specs().find(|known| is(known.name()) && is_of_group(known));
        let (text, list) = (json!({"type": "string"}), json!({"type": "array", "items": {"type": "string"}}));
        let mut reading = Reading::new(if is("DeploymentConfig") { &Filling::Off } else { &self.filling });
        let value = if kind.starts_with("ENC[") || (node.get("sops").is_some() && is_ours) {
            return self.findings.errors.push(at(format!("it is encrypted; decrypt it, or list it in {IGNORE_FILE}")));
        } else if known == Some(Resource::ConfigMap) {
            reading.config_map(node)
        } else if let Some(Resource::Own(known)) = known {
            if !["", API_VERSION].contains(&version) {
                self.findings.errors.push(at(format!("apiVersion: {version} is not {API_VERSION}")));
            }
            reading.object(known, node)
        } else if is("DeploymentConfig") && is_ours {
            let keys = ["apiVersion", "kind", "name", "uid"].map(|key| (key, &text));
            reading.record(node, &[&keys[..], &[("values", &json!({}))]].concat(), &[])
        } else if is("ArchiveUploadSpec") {
            let keys = [("kind", &text), ("name", &text), ("rootdir", &text), ("include", &list), ("exclude", &list)];
            reading.record(node, &[&keys[..], &[("apiVersion", &text)]].concat(), &["name", "include"])
        } else if kind.is_empty() && version.starts_with("fission.io") {
            return self.findings.errors.push(at("kind: this key is required".into()));
        } else if kind.is_empty() && node.text().is_some_and(is_encrypted) {
            return self.findings.errors.push(at(format!("it is encrypted; decrypt it, or list it in {IGNORE_FILE}")));
        } else if kind.is_empty() {
            // It may be an object that has lost its kind, and `--delete` would then take that away.
            if node.get("metadata").is_some() && node.get("spec").is_some() {
                self.suspects.push(at("kind: this key is missing".into()));
            }
            return self.findings.warnings.push(at("skipping a document with no kind".into()));
        } else {
            if version.starts_with("fission.io") && !SKIPPED_KINDS.into_iter().any(is) {
                self.suspects.push(at(format!("kind: {kind} is unknown")));
            } else if !is_ours && Resource::in_specs().any(|known| known.own().is_some() && is(known.name())) {
                let stranger = at(format!("apiVersion: {version} is not {API_VERSION}"));
                self.findings.warnings.push(format!("{stranger}; skipping this {kind}"));
                return self.suspects.push(stranger);
            }
            return self.findings.warnings.push(at(format!("skipping a document of kind '{kind}'")));
        };

        self.findings.warnings.extend(reading.warnings.iter().map(|fault| located(file, fault)));
        self.findings.errors.extend(reading.errors.iter().map(|fault| located(file, fault)));
        let entry = Entry { value, file: file.to_owned(), bytes, has_gaps: reading.has_gaps, lines: reading.lines };
        match (known, &self.deployment) {
            (Some(kind), _) => self.objects.push((kind, entry)),
            _ if is("ArchiveUploadSpec") => self.recipes.push(entry),
            (_, None) => self.deployment = Some(entry),
            (_, Some(first)) if first.value["uid"] == entry.value["uid"] => {}
            (_, Some(first)) => {
                self.findings.errors.push(entry.about("uid", format!("{} gives another", first.place("uid"))));
            }
        }
    }
}

/// The `values` of a DeploymentConfig in this file, which are needed before any other document is read.
fn default_values(text: &str) -> Option<Result<Values, Fault>> {
    const KIND: &str = "deploymentconfig";
    let documents = text.to_ascii_lowercase().contains(KIND).then(|| yaml::parse(text).ok())??;
    let is_config = |root: &&Node| {
        root.get("kind").and_then(|kind| kind.text()).is_some_and(|kind| kind.trim().eq_ignore_ascii_case(KIND))
    };
    let mut configs = documents.iter().map(|document| &*document.root).filter(is_config);
    configs.find_map(|config| config.get("values")).map(|node| values::from_map(node))
}

/// As Ansible Vault, age and GnuPG begin their text.
fn is_encrypted(text: &str) -> bool {
    ["$ANSIBLE_VAULT", "-----BEGIN "].iter().any(|start| text.starts_with(start))
}

fn located(file: &Path, fault: &Fault) -> String {
    format!("{}:{}: {}", file.display(), fault.line, fault.message)
}

pub fn root_of(directory: &Path) -> Result<PathBuf> {
    let mut full = std::path::absolute(directory)?;
    if full.file_name().is_none() {
        full = full.canonicalize()?;
    }
    full.pop();
    Ok(full)
}

/// `ignore_file` is looked for in the directory, and then as it is given.
pub fn files(directory: &Path, ignore_file: &Path) -> Result<Vec<PathBuf>> {
    let advice = "make one with 'fissile spec init', or name it with --specdir";
    ensure!(directory.is_dir(), "there is no spec directory {}; {advice}", directory.display());
    let ignored = match [directory.join(ignore_file), ignore_file.to_owned()].into_iter().find(|path| path.is_file()) {
        Some(path) => {
            let patterns = text::read(&path).and_then(|text| Patterns::new(text.lines()));
            patterns.with_context(|| path.display().to_string())?
        }
        None if ignore_file == IGNORE_FILE => Patterns::default(),
        None => bail!("there is no file {}", ignore_file.display()),
    };
    let is_wanted = |path: &Path| {
        let inside = path.strip_prefix(directory).unwrap_or(path);
        let name = inside.file_name().unwrap_or_default().to_string_lossy();
        // What macOS leaves on other file systems, and the hidden copies in a mounted ConfigMap.
        let is_debris = name.starts_with("._") || name.starts_with("..") || name == ".git";
        !is_debris && !ignored.matches(&[inside], path.is_dir())
    };
    let mut files = Vec::new();
    let walk = WalkDir::new(directory).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(|entry| is_wanted(entry.path())) {
        let path = match entry {
            Ok(entry) => entry.into_path(),
            Err(error) => match error.path() {
                Some(path) if !is_wanted(path) => continue,
                Some(dangling) if !dangling.exists() => dangling.to_owned(),
                _ => return Err(error.into()),
            },
        };
        let is_spec =
            |ending: &std::ffi::OsStr| ["yaml", "yml", "json"].iter().any(|it| ending.eq_ignore_ascii_case(it));
        // An editor's lock is a link to nowhere.
        if path.extension().is_some_and(is_spec) && (path.is_file() || !path.exists() && !is_hidden(&path)) {
            files.push(path);
        }
    }
    Ok(files)
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
