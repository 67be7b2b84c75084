//! Validates a directory, and turns it into the objects that it means. It needs no cluster.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use fissile_crds::schedule::Schedule;
use fissile_crds::{MessageQueueTrigger, TimeTrigger};
use serde_json::{Value, json};

use super::ARCHIVE_SCHEME;
use super::directory::{Directory, Entry, Findings};
use crate::code::{Bundle, SingleFile};
use crate::json::Fields;
use crate::kind::{Kind, KindExt};
use crate::resource::Resource;
use crate::{metadata, object};

const ARCHIVE_FIELDS: [&str; 2] = ["spec.deployment", "spec.source"];

/// Kind, namespace and name.
pub type Key = (Resource, String, String);

pub fn key(kind: impl Into<Resource>, object: &Value) -> Key {
    (kind.into(), object.namespace().to_owned(), object.name().to_owned())
}

pub struct Placement<'a> {
    /// For objects that name none.
    pub namespace: &'a str,
    /// For those that do, too.
    pub force: bool,
}

/// Gives every object and reference its namespace. Returns the kinds and names of those that had named none.
pub fn place(directory: &mut Directory, placement: &Placement) -> HashSet<(Resource, String)> {
    let mut movable = HashSet::new();
    for (kind, entry) in &mut directory.objects {
        if placement.force || entry.value.namespace().is_empty() {
            movable.insert((*kind, entry.value.name().to_owned()));
        }
        if let Some(kind) = kind.own() {
            kind.fill_namespaces(&mut entry.value, placement.namespace, placement.force);
        } else if !placement.namespace.is_empty() && (placement.force || entry.value.namespace().is_empty()) {
            entry.value.set("metadata.namespace", placement.namespace);
        }
    }
    movable
}

/// Checks each object, and with `references` how they fit together. Builds the archives, by name.
pub fn validate(directory: &mut Directory, references: bool) -> Result<BTreeMap<String, Bundle>> {
    // What could not be read would only be reported again, as missing.
    directory.findings.report()?;
    let mut findings = Findings::default();
    let mut known = HashMap::<Key, &Entry>::new();
    for (kind, entry) in &directory.objects {
        check_object(*kind, entry, &mut findings);
        if let Some(first) = known.insert(key(*kind, &entry.value), entry) {
            let message = format!("{kind} '{}' is also at {}", entry.value.name(), first.place("metadata.name"));
            findings.errors.push(entry.about("metadata.name", message));
        }
    }
    if references {
        check_references(directory, &known, &mut findings);
    }
    check_queues(directory, &mut findings);
    let bundles = build_archives(directory, &mut findings);
    findings.report().map(|()| bundles)
}

fn check_object(kind: Resource, entry: &Entry, findings: &mut Findings) {
    let object = &entry.value;
    let Some(kind) = kind.own() else {
        return findings.errors.extend(metadata::problems(object).iter().map(|it| entry.about(&it.field, &it.message)));
    };
    findings.errors.extend(kind.problems(object).iter().map(|it| entry.about(&it.field, &it.message)));
    let unsupported = kind.parse(object).map(|typed| typed.unsupported()).unwrap_or_default();
    findings.warnings.extend(unsupported.iter().map(|it| entry.about(&it.field, &it.message)));
    if kind == Kind::TimeTrigger
        && let Ok(timer) = object::read::<TimeTrigger>(object)
        && let Err(error) = Schedule::parse(&timer.spec.cron)
    {
        findings.errors.push(entry.about("spec.cron", error));
    }
}

fn check_references(directory: &Directory, known: &HashMap<Key, &Entry>, findings: &mut Findings) {
    let mut referred = HashSet::new();
    for (kind, entry) in &directory.objects {
        let Some(kind) = kind.own() else { continue };
        for reference in kind.references(&entry.value).into_iter().filter(|it| !it.field.is_empty()) {
            let namespace = entry.value.namespace();
            let target = (reference.kind.into(), namespace.to_owned(), reference.name.clone());
            let is_known = known.contains_key(&target);
            let is_first = referred.insert(target);
            let message = entry.about(
                reference.field,
                format_args!(
                    "{kind} '{}' refers to {} '{}', which the specs do not have in namespace {namespace}",
                    entry.value.name(),
                    reference.kind,
                    reference.name
                ),
            );
            match reference.kind {
                _ if is_known => {}
                Kind::Environment => findings.warnings.extend(is_first.then_some(message)),
                // A destination is often shared, and so is in other specs.
                Kind::Function if kind == Kind::Function => findings.warnings.push(message),
                _ if matches!(kind, Kind::FunctionAlias | Kind::CanaryConfig) => findings.warnings.push(message),
                _ => findings.errors.push(message),
            }
        }
    }
    for (kind, entry) in &directory.objects {
        if *kind == Kind::Package && !referred.contains(&key(*kind, &entry.value)) {
            findings.warnings.push(format!("{}: no function uses Package '{}'", entry.place(""), entry.value.name()));
        }
    }
}

/// Admission says the same of the triggers that are in the cluster already.
fn check_queues(directory: &Directory, findings: &mut Findings) {
    let entries =
        directory.objects.iter().filter(|(kind, _)| *kind == Kind::MessageQueueTrigger).map(|(_, entry)| entry);
    let triggers: Vec<(_, MessageQueueTrigger)> =
        entries.filter_map(|it| Some((it, object::read(&it.value).ok()?))).collect();
    let name = |entry: &Entry| format!("{}/{}", entry.value.namespace(), entry.value.name());
    for (index, (entry, trigger)) in triggers.iter().enumerate() {
        let shares = |other: &MessageQueueTrigger| {
            other.metadata.namespace != trigger.metadata.namespace && trigger.may_share_queue_with(other)
        };
        if let Some((other, _)) = triggers[..index].iter().find(|(_, other)| shares(other)) {
            let message = format!("MessageQueueTriggers {} and {} would read the same queue", name(entry), name(other));
            findings.warnings.push(entry.about("spec.topic", message));
        }
    }
}

/// The fields of an object that name an archive of the directory, and those names.
pub fn archives_of(object: &Value) -> impl Iterator<Item = (&'static str, &str)> {
    ARCHIVE_FIELDS
        .into_iter()
        .filter_map(|field| Some((field, object.at(field).text("url").strip_prefix(ARCHIVE_SCHEME)?)))
}

pub fn patterns(recipe: &Value, field: &str) -> Vec<String> {
    recipe.items(field).iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

fn build_archives(directory: &Directory, findings: &mut Findings) -> BTreeMap<String, Bundle> {
    let mut recipes = BTreeMap::<&str, &Entry>::new();
    for recipe in &directory.recipes {
        if let Some(first) = recipes.insert(recipe.value.text("name"), recipe).filter(|it| it.value != recipe.value) {
            findings
                .errors
                .push(recipe.about("name", format!("another archive has this name, at {}", first.place("name"))));
        }
    }
    let mut used = HashSet::new();
    for (_, entry) in &directory.objects {
        for (field, name) in archives_of(&entry.value) {
            used.insert(name);
            if !recipes.contains_key(name) {
                findings
                    .errors
                    .push(entry.about(&format!("{field}.url"), format!("no ArchiveUploadSpec is named {name}")));
            }
        }
    }
    let mut bundles = BTreeMap::new();
    for (name, recipe) in recipes {
        if !used.contains(name) {
            findings.warnings.push(format!("{}: no package uses archive {name}", recipe.place("")));
            continue;
        }
        let root = directory.root.join(recipe.value.text("rootdir"));
        let [include, exclude] = ["include", "exclude"].map(|field| patterns(&recipe.value, field));
        match Bundle::build(&root, &include, &exclude, SingleFile::AsItIs) {
            Ok(bundle) => {
                bundle.warn_of_private_entries(&format!("archive {name}"), "list it under exclude");
                bundles.insert(name.to_owned(), bundle);
            }
            Err(error) => findings.errors.push(recipe.about("include", format!("{error:#}"))),
        }
    }
    bundles
}

/// Replaces each `archive://` with a literal or a stored archive. Returns the names of those to be stored.
pub fn insert_archives(object: &mut Value, bundles: &BTreeMap<String, Bundle>, inline_limit: u64) -> Vec<String> {
    let named: Vec<_> = archives_of(object).map(|(field, name)| (field, name.to_owned())).collect();
    // The limit is for the object, so a source and a deployment share it.
    let mut room = inline_limit;
    let mut stored = Vec::new();
    for (field, name) in named {
        let Some(bundle) = bundles.get(&name) else { continue };
        let mut archive = json!(bundle.archive(room));
        archive.set_given("entrypoint", &object.at(field)["entrypoint"].as_str());
        object.set(field, archive);
        if bundle.size < room { room -= bundle.size } else { stored.push(name) }
    }
    stored
}
