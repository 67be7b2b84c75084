//! Decides, before anything is written, whether an archive's symbolic links stay inside it.

use std::collections::BTreeMap;

use crate::Error;
use crate::name::{MAX_PATH_BYTES, folders_above};

/// Links are the only part of an archive that is held in memory.
const MAX_TOTAL_BYTES: usize = 16 << 20;
const BYTES_PER_LINK: usize = 128;
/// Path parts followed for one link. This is what ends a loop.
const MAX_STEPS: usize = 256;

/// Targets by normalized path.
#[derive(Debug, Default)]
pub(crate) struct Links {
    targets: BTreeMap<String, String>,
    bytes: usize,
}

impl Links {
    pub(crate) fn add(&mut self, path: String, target: String) -> Result<(), Error> {
        if target.is_empty() || target.len() > MAX_PATH_BYTES || target.contains('\0') {
            return Err(Error::unusable(&path, "it is a link whose target is not a path"));
        }
        self.bytes += path.len() + target.len() + BYTES_PER_LINK;
        if self.bytes > MAX_TOTAL_BYTES {
            return Err(Error::unusable(&path, "the archive's links exceed the limit of 16 MiB of names"));
        }
        self.targets.insert(path, target);
        Ok(())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.targets.iter().map(|(path, target)| (path.as_str(), target.as_str()))
    }

    pub(crate) fn target(&self, path: &str) -> Option<&str> {
        self.targets.get(path).map(String::as_str)
    }

    /// Forgets the link at `path`, or all below it.
    pub(crate) fn remove(&mut self, path: &str) {
        self.targets.remove(path);
        self.remove_below(path);
    }

    /// The empty path is the top.
    pub(crate) fn remove_below(&mut self, folder: &str) {
        match folder {
            "" => self.targets.clear(),
            // In ASCII, `0` follows `/`.
            _ => self.targets.extract_if(format!("{folder}/")..format!("{folder}0"), |_, _| true).for_each(drop),
        }
    }

    /// Refuses an entry that would be written through a link.
    pub(crate) fn check_not_below(&self, path: &str) -> Result<(), Error> {
        if folders_above(path).any(|folder| self.targets.contains_key(folder)) {
            return Err(Error::unusable(path, "one of its folders is a link"));
        }
        Ok(())
    }

    /// Follows a link as the kernel will: `..` after another link starts from where that one led.
    pub(crate) fn check_stays_inside(&self, path: &str, target: &str) -> Result<(), Error> {
        let escapes = || Error::link_escapes(path, target);
        let mut at = path.to_owned();
        let mut ahead = Vec::new();
        for _ in 0..MAX_STEPS {
            if let Some(next) = self.targets.get(&at) {
                if next.starts_with('/') {
                    return Err(escapes());
                }
                ahead.extend(next.rsplit('/').filter(|part| !matches!(*part, "" | ".")));
                go_up(&mut at);
            }
            match ahead.pop() {
                None => return Ok(()),
                Some("..") if at.is_empty() => return Err(escapes()),
                Some("..") => go_up(&mut at),
                Some(part) if at.is_empty() => at.push_str(part),
                Some(part) => at.extend(["/", part]),
            }
        }
        Err(Error::unusable(path, "it is a link that loops"))
    }
}

fn go_up(path: &mut String) {
    path.truncate(path.rfind('/').unwrap_or(0));
}
