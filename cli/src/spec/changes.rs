//! What has happened to a directory's files: since the last look, and since the last commit.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use super::Source;
use super::directory::{self, Directory};
use super::resolve::patterns;
use crate::code::patterns::expand;
use crate::json::Fields;

const LOOK_INTERVAL: Duration = Duration::from_millis(500);

/// The spec files, their values, and the files that their archives include.
/// Polling works on every file system, mounted ones too.
pub struct Watched<'a> {
    source: &'a Source,
    includes: Vec<(PathBuf, String)>,
    seen: Vec<(PathBuf, u64, Option<SystemTime>)>,
}

impl<'a> Watched<'a> {
    pub fn now(source: &'a Source, namespace: &str) -> Self {
        let directory = source.directory(namespace).unwrap_or_default();
        let mut includes = Vec::new();
        for recipe in &directory.recipes {
            let root = directory.root.join(recipe.value.text("rootdir"));
            includes.extend(patterns(&recipe.value, "include").into_iter().map(|pattern| (root.clone(), pattern)));
        }
        let mut watched = Self { source, includes, seen: vec![] };
        watched.look();
        watched
    }

    /// Whether anything differs from the last look.
    fn look(&mut self) -> bool {
        let mut tops = directory::files(&self.source.specdir, &self.source.specignore).unwrap_or_default();
        tops.extend_from_slice(&self.source.values.files);
        tops.extend(self.includes.iter().flat_map(|(root, pattern)| expand(root, pattern).unwrap_or_default()));
        let entries = tops.iter().flat_map(WalkDir::new).flatten();
        let files = entries.filter_map(|entry| Some((entry.path().metadata().ok()?, entry.into_path())));
        let mut seen: Vec<_> =
            files.filter(|(it, _)| it.is_file()).map(|(it, path)| (path, it.len(), it.modified().ok())).collect();
        seen.sort();
        std::mem::replace(&mut self.seen, seen) != self.seen
    }

    /// Returns once something has changed, and has then been still for a moment.
    pub async fn changed(mut self) {
        for awaited in [true, false] {
            loop {
                tokio::time::sleep(LOOK_INTERVAL).await;
                if self.look() == awaited {
                    break;
                }
            }
        }
    }
}

/// Labels each object `commit`: with the commit, or with how its file differs from it.
pub fn label_with_commit(specdir: &Path, directory: &mut Directory) -> Result<()> {
    let git = |arguments: &[&str]| {
        let output = Command::new("git").arg("-C").arg(specdir).args(arguments).output().context("cannot run git")?;
        ensure!(output.status.success(), "--commitlabel: {}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    };
    let commit = git(&["rev-parse", "HEAD"])?;
    let mut states = HashMap::new();
    for (state, arguments) in [
        ("staged", &["diff", "--cached", "--name-only", "--relative", "-z"][..]),
        ("unstaged", &["diff", "--name-only", "--relative", "-z"]),
        ("untracked", &["ls-files", "--others", "-z"]),
    ] {
        states.extend(git(arguments)?.split_terminator('\0').map(|file| (specdir.join(file), state)));
    }
    for (_, entry) in &mut directory.objects {
        // A label holds 63 characters, and a commit may have 64.
        let state = states.get(&entry.file).copied().unwrap_or(commit.get(..40).unwrap_or_default());
        entry.value.set("metadata.labels.commit", state);
    }
    Ok(())
}
