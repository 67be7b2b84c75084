//! Writes spec files, for `spec init` and the `--spec` flag.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fissile_crds::Object;
use fissile_wire::store::Sha256;
use serde_json::{Value, json};

use super::directory::{self, Directory, Entry, IGNORE_FILE};
use super::values::Filling;
use crate::finishing::finish;
use crate::json::Fields;
use crate::kind::{API_VERSION, Kind, KindExt};
use crate::object::{self, Edit};
use crate::{output, table, text};

const CONFIG_FILE: &str = "fission-deployment-config.yaml";
const CONFIG_HEADER: &str =
    "# The uid marks the objects that these files own, and 'spec apply' needs it to stay as it is.\n";

pub fn init(path: &Path, name: Option<String>, uid: Option<String>) -> Result<()> {
    let name = match name {
        Some(name) => name,
        None => slug(&std::env::current_dir()?.file_name().unwrap_or_default().to_string_lossy()),
    };
    let uid = uid.filter(|uid| !uid.is_empty()).unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
    let config = json!({"apiVersion": API_VERSION, "kind": "DeploymentConfig", "name": name, "uid": uid});
    fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))?;
    create(&path.join(CONFIG_FILE), &format!("{CONFIG_HEADER}{}", table::yaml(&[config])?))?;
    say!("Creating fission spec directory '{}'", path.display());
    Ok(())
}

fn create(path: &Path, text: &str) -> Result<()> {
    ensure!(!path.exists(), "{} exists already", path.display());
    let written = File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))
}

fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let slug: String = words.collect::<Vec<_>>().join("-").to_lowercase().chars().take(48).collect();
    if slug.is_empty() { "app".to_owned() } else { slug.trim_end_matches('-').to_owned() }
}

/// The `ArchiveUploadSpec` for paths that start at the working directory. The same paths get the same name.
pub fn recipe(specdir: &Path, inputs: &[String]) -> Result<Value> {
    let (root, here) = (directory::root_of(specdir)?, std::env::current_dir()?);
    let root = root.canonicalize().unwrap_or(root);
    let shared = root.components().zip(here.components()).take_while(|(one, other)| one == other).count();
    let way_up = root.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = way_up.chain(here.components().skip(shared)).collect();
    let include: Vec<_> = inputs.iter().map(|input| way.join(input).to_string_lossy().into_owned()).collect();
    let all = include.join("\n");
    let name = format!("{}-{}", slug(&all), &Sha256::of(all.as_bytes()).as_str()[..6]);
    Ok(json!({"kind": "ArchiveUploadSpec", "name": name, "include": include}))
}

fn read(specdir: &Path) -> Result<Directory> {
    let directory = Directory::read(specdir, (Path::new(IGNORE_FILE), &[]), |_| Ok(Filling::Deferred))?;
    directory.findings.fail_on_errors().map(|()| directory)
}

fn entry<'a>(directory: &'a Directory, kind: Kind, namespace: &str, name: &str) -> Option<&'a Entry> {
    let entries = directory.objects.iter().filter(|(its_kind, _)| *its_kind == kind).map(|(_, entry)| entry);
    entries.into_iter().find(|entry| entry.value.name() == name && ["", namespace].contains(&entry.value.namespace()))
}

pub fn find(specdir: &Path, kind: Kind, namespace: &str, name: &str) -> Result<Option<Value>> {
    Ok(entry(&read(specdir)?, kind, namespace, name).map(|entry| entry.value.clone()))
}

pub fn list(specdir: &Path, kind: Kind, namespace: &str) -> Result<Vec<Value>> {
    let objects = read(specdir)?.objects.into_iter().filter(|(its_kind, _)| *its_kind == kind);
    Ok(objects.map(|(_, entry)| entry.value).filter(|object| ["", namespace].contains(&object.namespace())).collect())
}

fn is_new(directory: &Directory, document: &Value) -> bool {
    document["name"].is_null() || directory.recipes.iter().all(|known| known.value["name"] != document["name"])
}

/// Writes one new file, named after the document that is of `kind`.
pub fn add(specdir: &Path, namespace: &str, kind: Kind, mut documents: Vec<Value>) -> Result<()> {
    let directory = read(specdir)?;
    documents.retain(|document| is_new(&directory, document));
    let name = documents.iter().find(|document| document["kind"] == kind.name()).map_or("", Fields::name);
    if let Some(known) = entry(&directory, kind, namespace, name) {
        anyhow::bail!("{kind} '{name}' is in the specs already, at {}", known.place(""));
    }
    let mut path = specdir.join(format!("{}-{name}.yaml", kind.file_prefix()));
    if path.exists() {
        path.set_file_name(format!("{}-{name}-{}.yaml", kind.file_prefix(), slug(namespace)));
    }
    create(&path, &table::yaml(&documents)?)?;
    say!("Saving {kind} '{name}' to '{}'", path.display());
    Ok(())
}

/// Rewrites one document, which loses its comments and unknown keys, and leaves the rest of its file as it is.
pub fn edit<K: Object>(
    specdir: &Path,
    is_dry: bool,
    namespace: &str,
    name: &str,
    recipes: &[Value],
    edit: Edit<K>,
) -> Result<()> {
    let kind = K::KIND;
    let directory = read(specdir)?;
    let entry = entry(&directory, kind, namespace, name).with_context(|| format!("no {kind} '{name}' in the specs"))?;
    ensure!(!entry.has_gaps, "{}: this document takes values; edit it by hand", entry.place(""));
    let mut object = entry.value.clone();
    object::edit(&mut object, edit)?;
    finish(kind, &mut object)?;
    if object == entry.value {
        return Ok(());
    }
    let new_recipes = recipes.iter().filter(|recipe| is_new(&directory, recipe)).cloned();
    let yaml = table::yaml(&[object].into_iter().chain(new_recipes).collect::<Vec<_>>())?;
    if is_dry {
        output::write(yaml.as_bytes());
        return Ok(());
    }

    let in_this_file = format!("{}:", entry.file.display());
    directory.findings.warnings.iter().filter(|it| it.starts_with(&in_this_file)).for_each(|it| warning!("{it}"));
    let mut text = text::read(&entry.file)?;
    let is_editable = |bytes: &std::ops::Range<usize>| {
        let is_yaml = entry.file.extension().is_some_and(|ending| ending != "json");
        is_yaml && text.get(bytes.clone()).is_some() && (bytes.start == 0 || text[..bytes.start].ends_with('\n'))
    };
    let bytes = entry.bytes.clone().filter(is_editable);
    text.replace_range(bytes.with_context(|| format!("{}: edit this document by hand", entry.place("")))?, &yaml);
    let path = entry.file.canonicalize()?;
    let mut replacement = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    replacement.write_all(text.as_bytes())?;
    replacement.as_file().set_permissions(fs::metadata(&path)?.permissions())?;
    replacement.persist(&path).with_context(|| format!("cannot write {}", path.display()))?;
    say!("Saving {kind} '{name}' to '{}'", entry.file.display());
    Ok(())
}
