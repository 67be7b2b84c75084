//! A function's code as files that can be edited. What is not edited stays as it was, binary files and modes included.

use std::collections::BTreeMap;
use std::fs;
use std::io::Cursor;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fissile_unpack::{Format, Limits};
use serde::Serialize;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::code::{Bundle, SingleFile};

const LIMITS: Limits = Limits { unpacked_bytes: 64 << 20, entries: 5000 };
/// The largest file whose text the page gets, and the most text in all.
const FILE_LIMIT: u64 = 512 << 10;
const TEXT_LIMIT: u64 = 8 << 20;
const BYTECODE: &str = "__pycache__";

#[derive(Debug, PartialEq, Serialize)]
pub struct File {
    /// Empty if the code is one file.
    path: String,
    text: Option<String>,
}

/// A file's new text, or `None` to delete it.
pub type Changes = BTreeMap<String, Option<String>>;

pub struct Files {
    /// A folder, or the one file.
    root: PathBuf,
    _scratch: TempDir,
}

impl Files {
    pub fn open(code: &[u8]) -> Result<Self> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let root = scratch.path().join("code");
        match Format::of(Cursor::new(code))? {
            Some(_) => unpack(code, &root).context("this code cannot be edited here; use 'fissile fn update'")?,
            None => fs::write(&root, code)?,
        }
        Ok(Self { root, _scratch: scratch })
    }

    pub fn list(&self) -> Result<Vec<File>> {
        let found = WalkDir::new(&self.root).into_iter().filter_entry(|entry| entry.file_name() != BYTECODE);
        let mut entries = found.collect::<Result<Vec<_>, _>>()?;
        entries.retain(|entry| !entry.file_type().is_dir());
        // The user's own files are near the top, and get their text before any library does.
        entries.sort_by_key(|entry| (entry.depth(), entry.path().to_owned()));
        let mut room = TEXT_LIMIT;
        let file = |entry: walkdir::DirEntry| {
            let is_shown = entry.file_type().is_file() && entry.metadata()?.len() <= FILE_LIMIT.min(room);
            let text =
                is_shown.then(|| fs::read_to_string(entry.path()).ok()).flatten().filter(|it| !it.contains('\0'));
            room -= text.as_ref().map_or(0, |text| text.len() as u64);
            Ok(File { path: entry.path().strip_prefix(&self.root)?.display().to_string(), text })
        };
        entries.into_iter().map(file).collect()
    }

    pub fn change(&self, changes: &Changes) -> Result<()> {
        changes
            .iter()
            .try_for_each(|(name, text)| self.write(name, text).with_context(|| format!("cannot save '{name}'")))
    }

    fn write(&self, name: &str, text: &Option<String>) -> Result<()> {
        if self.root.is_file() {
            let text = text.as_ref().filter(|text| name.is_empty() && !text.is_empty());
            return Ok(fs::write(
                &self.root,
                text.context("this function's code is one file, which cannot be empty")?,
            )?);
        }
        let is_plain = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(is_plain && !name.is_empty(), "expected a relative path with no '..'");
        let path = self.root.join(name);
        ensure!(!path.ancestors().take_while(|it| *it != self.root).any(Path::is_symlink), "it leads through a link");
        let folder = path.parent().unwrap_or(&self.root);
        // Our builder's bytecode is used without a look at its source, so it would hide the edit.
        if name.ends_with(".py") && folder.join(BYTECODE).is_dir() {
            fs::remove_dir_all(folder.join(BYTECODE))?;
        }
        match text {
            Some(text) => fs::create_dir_all(folder).and_then(|()| fs::write(&path, text))?,
            None => fs::remove_file(&path)?,
        }
        Ok(())
    }

    pub fn bundle(&self) -> Result<Bundle> {
        if self.root.is_file() {
            return Bundle::of_file(&self.root);
        }
        ensure!(!self.list()?.is_empty(), "the code needs at least one file");
        Bundle::build(&self.root, &[".".to_owned()], &[], SingleFile::ZippedUnlessAnArchive)
    }
}

#[cfg(unix)]
fn unpack(archive: &[u8], folder: &Path) -> Result<()> {
    Ok(fissile_unpack::unpack(Cursor::new(archive), folder, LIMITS).map(drop)?)
}

#[cfg(not(unix))]
fn unpack(archive: &[u8], _: &Path) -> Result<()> {
    fissile_unpack::inspect(Cursor::new(archive), LIMITS)?;
    anyhow::bail!("archives are unpacked only on Linux and macOS")
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;
    use crate::code::INLINE_LIMIT;

    fn reopened(files: &Files) -> Files {
        Files::open(files.bundle().unwrap().archive(INLINE_LIMIT).literal().unwrap()).unwrap()
    }

    fn project() -> Files {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().to_owned();
        fs::create_dir(root.join(BYTECODE)).unwrap();
        for (name, content) in
            [("main.py", &b"old"[..]), ("old.txt", b"a"), ("tool", b"\xff\0"), ("__pycache__/main.pyc", b"\0")]
        {
            fs::write(root.join(name), content).unwrap();
        }
        fs::set_permissions(root.join("tool"), fs::Permissions::from_mode(0o755)).unwrap();
        symlink("main.py", root.join("link")).unwrap();
        reopened(&Files { root, _scratch: scratch })
    }

    fn changes(pairs: &[(&str, Option<&str>)]) -> Changes {
        pairs.iter().map(|(name, text)| ((*name).to_owned(), text.map(str::to_owned))).collect()
    }

    #[test]
    fn an_edit_keeps_the_other_files_and_drops_stale_bytecode() {
        let files = project();
        files.change(&changes(&[("main.py", Some("new")), ("lib/a.py", Some("")), ("old.txt", None)])).unwrap();
        let files = reopened(&files);
        let listed = Changes::from_iter(files.list().unwrap().into_iter().map(|file| (file.path, file.text)));
        assert_eq!(
            listed,
            changes(&[("main.py", Some("new")), ("lib/a.py", Some("")), ("link", None), ("tool", None)])
        );
        assert_eq!(fs::read(files.root.join("tool")).unwrap(), b"\xff\0");
        assert_eq!(fs::metadata(files.root.join("tool")).unwrap().permissions().mode() & 0o777, 0o755);
        assert!(files.root.join("link").is_symlink() && !files.root.join(BYTECODE).exists());
    }

    #[test]
    fn no_name_leads_out_of_the_code() {
        let files = project();
        let beside = files.root.with_file_name("beside");
        for name in ["../beside", "a/../../beside", beside.to_str().unwrap(), "link", ""] {
            assert!(files.change(&changes(&[(name, Some("x"))])).is_err(), "{name}");
        }
        assert!(!beside.exists());
    }

    #[test]
    fn one_file_stays_one_file() {
        let files = Files::open(b"old").unwrap();
        assert!(files.change(&changes(&[("other.py", Some("x"))])).is_err());
        files.change(&changes(&[("", Some("new"))])).unwrap();
        assert_eq!(reopened(&files).list().unwrap(), [File { path: String::new(), text: Some("new".into()) }]);
    }
}
