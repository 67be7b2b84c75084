//! What a function has been told: each object's name, UID and version, and where to resume.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::change::{Change, Step, Verb};

/// Half of what a ConfigMap holds.
const LARGEST_SHARD: usize = 512 << 10;
/// A watch reports the cluster's version every minute. With nothing to deliver, that is worth a write
/// only when the cluster is so busy that the saved version may expire.
const IDLE_VERSIONS_PER_WRITE: u64 = 1000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Index {
    /// The kind and selector that the entries belong to.
    pub scope: String,
    /// Every change up to this version has been delivered. Absent until a comparison has ended.
    pub version: Option<String>,
    /// The UID and version under each name.
    entries: BTreeMap<String, (String, String)>,
}

/// The part of an index that one ConfigMap holds.
#[derive(Default, Deserialize, Serialize)]
struct Shard<Text: Ord> {
    scope: Text,
    /// Only in the first shard, which is written last.
    version: Option<Text>,
    objects: BTreeMap<Text, (Text, Text)>,
}

impl Index {
    /// Joins saved shards. One that is lost or unreadable costs a comparison, and some repeated events.
    pub fn load(scope: &str, shards: &[Option<String>]) -> Self {
        let mut index = Self { scope: scope.into(), ..Self::default() };
        let mut whole = true;
        for text in shards {
            let shard = text.as_ref().and_then(|text| serde_json::from_str::<Shard<String>>(text).ok());
            match shard.filter(|shard| shard.scope == scope) {
                Some(shard) => {
                    index.version = index.version.or(shard.version);
                    index.entries.extend(shard.objects);
                }
                None => whole = false,
            }
        }
        index.version.take_if(|_| !whole);
        index
    }

    /// Splits into at least `at_least` shards. Their number doubles, so a name only ever moves to a new
    /// shard: written last to first, no entry is lost if the writing stops half-way.
    pub fn shards(&self, at_least: usize) -> Vec<String> {
        let mut count = at_least.next_power_of_two();
        loop {
            let mut shards: Vec<_> = (0..count).map(|_| Shard { scope: &*self.scope, ..Shard::default() }).collect();
            shards[0].version = self.version.as_deref();
            for (name, (uid, version)) in &self.entries {
                shards[hash(name) % count].objects.insert(name, (uid, version));
            }
            let texts = shards.iter().map(|shard| serde_json::to_string(shard).expect("the keys are text"));
            let texts: Vec<_> = texts.collect();
            if texts.iter().all(|text| text.len() <= LARGEST_SHARD) || count >= self.entries.len() {
                return texts;
            }
            count *= 2;
        }
    }

    pub fn has_begun(&self) -> bool {
        self.version.is_some() || !self.entries.is_empty()
    }

    /// Notes a change as soon as it is delivered, which may be before earlier changes of other objects.
    pub fn note(&mut self, change: &Change) {
        match change.verb {
            Verb::Deleted => self.entries.remove(&change.name),
            _ => self.entries.insert(change.name.clone(), (change.uid.clone(), change.version.clone())),
        };
    }

    /// Whether a change that a resumed watch brings was delivered ahead of the saved version.
    pub fn has_noted(&self, change: &Change) -> bool {
        let noted = self.entries.get(&change.name).and_then(|(_, version)| number(version));
        noted.zip(number(&change.version)).is_some_and(|(noted, changed)| noted >= changed)
    }

    /// Moves past a step once it and all before it are delivered. Returns whether that is worth saving.
    pub fn pass(&mut self, step: &Step) -> bool {
        match step {
            Step::Changed { resumable: false, .. } => false,
            Step::Changed { change, resumable: true } => {
                self.version = Some(change.version.clone());
                true
            }
            Step::Reached(version) => {
                let period = |version: &str| number(version).map(|number| number / IDLE_VERSIONS_PER_WRITE);
                let old = self.version.replace(version.clone());
                old.and_then(|old| period(&old)).is_none_or(|old| Some(old) != period(version))
            }
        }
    }

    /// What the function has yet to hear of an object that a list has `found`.
    pub fn difference(&self, found: Change) -> Vec<Change> {
        match self.entries.get(&found.name) {
            None => vec![found],
            Some((uid, version)) if *uid != found.uid => vec![Change::vanished(&found.name, uid, version), found],
            Some((_, version)) if *version != found.version => vec![Change { verb: Verb::Modified, ..found }],
            Some(_) => Vec::new(),
        }
    }

    /// The deletions that a whole list, holding the names `present`, implies.
    pub fn missing_from(&self, present: &HashSet<String>) -> Vec<Change> {
        let missing = self.entries.iter().filter(|(name, _)| !present.contains(*name));
        missing.map(|(name, (uid, version))| Change::vanished(name, uid, version)).collect()
    }
}

fn number(version: &str) -> Option<u64> {
    version.parse().ok()
}

/// FNV-1a, which unlike the standard hasher stays the same from one release to the next.
fn hash(name: &str) -> usize {
    let hash = name.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    (hash >> 8) as usize
}
