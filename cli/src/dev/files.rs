//! A function's files. It runs from a copy of them, so that a broken edit cannot reach code that is serving.

use std::fs::{self, File};
use std::io::{BufReader, Cursor, Read, Seek};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use fissile_unpack::{Format, Limits};
use walkdir::WalkDir;

use crate::code::name_in_zip;
use crate::code::patterns::{Patterns, expand};
use crate::spec::local::Recipe;

/// Too large to copy or to watch, so the copy links to it.
pub const NODE_MODULES: &str = "node_modules";
const LEFT_OUT: [&str; 6] = [".git", ".venv", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"];

pub enum Code {
    Literal(Arc<[u8]>),
    Files(Selection),
}

pub enum Selection {
    File(PathBuf),
    /// All that it holds.
    Folder(PathBuf),
    Recipe(Recipe),
}

/// The code as it is at one moment.
#[derive(Clone, Debug, PartialEq)]
pub enum Listing {
    Literal(Arc<[u8]>),
    File(Stamp),
    /// By the names that the function sees.
    Folder(Vec<(PathBuf, Entry)>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    File(Stamp),
    Folder,
    Link(PathBuf),
}

/// Differs after a file has been written or replaced.
#[derive(Clone, Debug, PartialEq)]
pub struct Stamp {
    pub path: PathBuf,
    /// With its device.
    inode: (u64, u64),
    size: u64,
    changed: (i64, i64),
}

impl Stamp {
    /// `None` for anything but a file.
    pub fn of(path: &Path) -> Option<Self> {
        let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        Some(Self {
            path: path.to_owned(),
            inode: (file.dev(), file.ino()),
            size: file.len(),
            changed: (file.ctime(), file.ctime_nsec()),
        })
    }
}

impl Selection {
    pub fn of(path: &Path) -> Self {
        if path.is_dir() { Self::Folder(path.to_owned()) } else { Self::File(path.to_owned()) }
    }
}

impl Code {
    /// As `spec apply` would pack it.
    pub fn list(&self) -> Result<Listing> {
        let file =
            |path: &Path| Stamp::of(path).map(Listing::File).with_context(|| format!("{} is gone", path.display()));
        match self {
            Self::Literal(bytes) => Ok(Listing::Literal(bytes.clone())),
            Self::Files(Selection::File(path)) => file(path),
            Self::Files(Selection::Folder(path)) => walk(&[path.join(".")], |_, _| true),
            Self::Files(Selection::Recipe(Recipe { root, include, exclude })) => {
                let exclude = Patterns::new(exclude.iter().map(String::as_str))?;
                let is_kept = |top: &Path, path: &Path| {
                    !exclude.matches(&[path.strip_prefix(root).unwrap_or(path), &name_in_zip(top, path)], path.is_dir())
                };
                let mut tops =
                    include.iter().map(|pattern| expand(root, pattern)).collect::<Result<Vec<_>>>()?.concat();
                tops.sort();
                tops.dedup();
                tops.retain(|top| is_kept(top, top) && !is_left_out(top));
                match &tops[..] {
                    [only] if only.is_file() => file(only),
                    tops => walk(tops, is_kept),
                }
            }
        }
    }
}

fn walk(tops: &[PathBuf], is_kept: impl Fn(&Path, &Path) -> bool) -> Result<Listing> {
    let (mut entries, limit) = (Vec::new(), Limits::default().entries);
    // If that is redirected into the folder, each load would cause the next.
    let own_output: Vec<_> =
        ["/dev/stdout", "/dev/stderr"].iter().filter_map(|it| Some(Stamp::of(it.as_ref())?.inode)).collect();
    for top in tops {
        let walk = WalkDir::new(top).follow_links(true).sort_by_file_name().into_iter();
        let mut walk = walk.filter_entry(|found| !is_left_out(found.path()) && is_kept(top, found.path()));
        while let Some(found) = walk.next() {
            // A dangling link, or a file that has just gone.
            let Ok(found) = found else { continue };
            let entry = match Stamp::of(found.path()) {
                Some(stamp) if own_output.contains(&stamp.inode) => continue,
                Some(stamp) => Entry::File(stamp),
                None if !found.file_type().is_dir() => continue,
                None if found.file_name() == NODE_MODULES => {
                    walk.skip_current_dir();
                    Entry::Link(std::path::absolute(found.path())?)
                }
                None => Entry::Folder,
            };
            entries.push((name_in_zip(top, found.path()), entry));
            ensure!(entries.len() as u64 <= limit, "{} holds more than {limit} files", top.display());
        }
    }
    ensure!(entries.iter().any(|(_, entry)| *entry != Entry::Folder), "its code has no file");
    Ok(Listing::Folder(entries))
}

/// Tools' own folders, and what editors write before a file is saved.
fn is_left_out(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    LEFT_OUT.contains(&&*name) || name.starts_with(".#") || [".swp", ".swx", "~"].iter().any(|end| name.ends_with(end))
}

impl Listing {
    /// Makes `target` a file or a folder, as the agent would.
    pub fn copy_to(&self, target: &Path) -> Result<()> {
        let unreadable = |stamp: &Stamp| format!("cannot read {}", stamp.path.display());
        match self {
            Self::Literal(bytes) => place(Cursor::new(bytes), target),
            Self::File(stamp) => {
                place(BufReader::new(File::open(&stamp.path).with_context(|| unreadable(stamp))?), target)
            }
            Self::Folder(entries) => {
                fs::create_dir(target)?;
                entries.iter().try_for_each(|(name, entry)| match entry {
                    Entry::Folder => Ok(fs::create_dir_all(target.join(name))?),
                    Entry::Link(folder) => Ok(symlink(folder, target.join(name))?),
                    Entry::File(stamp) => {
                        fs::copy(&stamp.path, target.join(name)).map(drop).with_context(|| unreadable(stamp))
                    }
                })
            }
        }
    }
}

fn place(mut content: impl Read + Seek, target: &Path) -> Result<()> {
    match Format::of(&mut content)? {
        Some(_) => drop(fissile_unpack::unpack(content, target, Limits::default())?),
        None => drop(std::io::copy(&mut content, &mut File::create(target)?)?),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_has_what_an_archive_would_and_only_its_files_count_as_a_change() {
        let (project, scratch) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let write = |name: &str, text: &str| {
            fs::create_dir_all(project.path().join(name).parent().unwrap()).unwrap();
            fs::write(project.path().join(name), text).unwrap();
        };
        ["app/main.py", "app/lib/a.py", "app/notes.md", "app/node_modules/b/index.js"]
            .into_iter()
            .for_each(|name| write(name, ""));
        let recipe =
            Recipe { root: project.path().into(), include: vec!["app/*".into()], exclude: vec!["*.md".into()] };
        let code = Code::Files(Selection::Recipe(recipe));
        let (before, copy) = (code.list().unwrap(), scratch.path().join("code"));
        before.copy_to(&copy).unwrap();
        assert!(["main.py", "lib/a.py", "node_modules/b/index.js"].iter().all(|name| copy.join(name).is_file()));
        assert!(!copy.join("notes.md").exists());

        ["app/notes.md", "app/.main.py.swp", "app/lib/__pycache__/a.pyc", "app/node_modules/c"]
            .into_iter()
            .for_each(|name| write(name, "x"));
        assert_eq!(code.list().unwrap(), before);
        write("app/lib/a.py", "edited");
        assert_ne!(code.list().unwrap(), before);
        assert_eq!(fs::read(copy.join("lib/a.py")).unwrap(), b"");
    }
}
