//! Turns a user's files into the archives that Packages hold.

pub mod download;
pub mod patterns;

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use fissile_crds::{Archive, Checksum};
use fissile_unpack::{Format, Limits, Packer, file_names};
use fissile_wire::store::{self, Chunks, Hasher, Sha256};
use futures::{StreamExt, stream};
use patterns::Patterns;
use tempfile::{NamedTempFile, TempPath};

/// Content of this size and more goes to the store.
pub const INLINE_LIMIT: u64 = fissile_crds::LITERAL_LIMIT as u64;

/// What becomes of a selection that is one file.
#[derive(Clone, Copy, PartialEq)]
pub enum SingleFile {
    AsItIs,
    ZippedUnlessAnArchive,
}

/// One file or one archive, with its digest.
pub struct Bundle {
    content: Content,
    pub size: u64,
    pub sha256: Sha256,
    /// The files in it, by the names that the function sees.
    pub entries: Vec<String>,
}

enum Content {
    Small(Bytes),
    UsersFile(PathBuf),
    Packed(TempPath),
}

impl Bundle {
    /// Each match of `include` goes to the top of the zip under its own name, a folder with all below it.
    pub fn build(root: &Path, include: &[String], exclude: &[String], single: SingleFile) -> Result<Self> {
        let exclude = Patterns::new(exclude.iter().map(String::as_str))?;
        let mut matches = Vec::new();
        for pattern in include {
            let found = patterns::expand(root, pattern)?;
            ensure!(!found.is_empty(), "no file matches '{pattern}' in {}", shown(root));
            matches.extend(found);
        }
        matches.sort();
        matches.dedup();
        let is_kept = |top: &Path, path: &Path| {
            !exclude.matches(&[path.strip_prefix(root).unwrap_or(path), &name_in_zip(top, path)], path.is_dir())
        };
        matches.retain(|top| is_kept(top, top));
        if let [only] = matches.as_slice()
            && only.is_file()
            && (single == SingleFile::AsItIs || Format::of(open(only)?)?.is_some())
        {
            return Self::of_file(only);
        }

        let (mut packer, mut entries) = (Packer::default(), Vec::new());
        for top in &matches {
            packer.add_filtered(&name_in_zip(top, top).to_string_lossy(), top, |path| {
                let kept = is_kept(top, path);
                entries.extend((kept && !path.is_dir()).then(|| name_in_zip(top, path).display().to_string()));
                kept
            })?;
        }
        ensure!(!packer.is_empty(), "'{}' selects no file in {}", include.join("', '"), shown(root));
        let mut zip = NamedTempFile::new().context("cannot make a temporary file")?;
        packer.write(BufWriter::new(zip.as_file_mut()))?.flush().context("cannot write a temporary file")?;
        entries.sort();
        let path = zip.path().to_owned();
        Self::read(&path, Content::Packed(zip.into_temp_path()), entries)
    }

    pub fn of_file(path: &Path) -> Result<Self> {
        let metadata = fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(metadata.is_file(), "{} is not a file", path.display());
        ensure!(metadata.len() > 0, "{} is empty", path.display());
        let file = open(path)?;
        let packed = Format::of(&file)?.map(|_| file_names(BufReader::new(file), Limits::default()));
        let entries =
            packed.and_then(Result::ok).unwrap_or_else(|| vec![name_in_zip(path, path).display().to_string()]);
        Self::read(path, Content::UsersFile(path.to_owned()), entries)
    }

    fn read(path: &Path, large: Content, entries: Vec<String>) -> Result<Self> {
        let unreadable = || format!("cannot read {}", path.display());
        let mut file = open(path)?;
        if file.metadata()?.len() < INLINE_LIMIT {
            let bytes = fs::read(path).with_context(unreadable)?;
            let (size, sha256) = (bytes.len() as u64, Sha256::of(&bytes));
            return Ok(Self { content: Content::Small(bytes.into()), size, sha256, entries });
        }
        let mut hasher = Hasher::default();
        let size = io::copy(&mut file, &mut hasher).with_context(unreadable)?;
        Ok(Self { content: large, size, sha256: hasher.finish(), entries })
    }

    pub fn chunks(&self) -> Result<Chunks> {
        Ok(match &self.content {
            Content::Small(bytes) => stream::iter([Ok(bytes.clone())]).boxed(),
            Content::UsersFile(path) => store::file_chunks(open(path)?),
            Content::Packed(path) => store::file_chunks(open(path)?),
        })
    }

    /// The archive field of a Package. Unless it is a literal, it is valid only after an upload.
    pub fn archive(&self, inline_limit: u64) -> Archive {
        let archive = match &self.content {
            Content::Small(bytes) if self.size < inline_limit => Archive::from_literal(bytes.to_vec()),
            _ => archive_at(store::url(&self.sha256)),
        };
        Archive { checksum: checksum(&self.sha256), ..archive }
    }

    /// The files that were probably not meant to leave this machine.
    pub fn private_entries(&self) -> Vec<&str> {
        let mut found: Vec<_> = self.entries.iter().filter_map(|entry| private_part(entry)).collect();
        found.dedup();
        found
    }

    pub fn warn_of_private_entries(&self, archive: &str, remedy: &str) {
        for entry in self.private_entries() {
            warning!("{archive} holds {entry}, which everyone who may read the Package can read; {remedy}");
        }
    }
}

pub fn archive_at(url: String) -> Archive {
    Archive { r#type: "url".into(), url, ..Archive::default() }
}

pub fn checksum(sha256: &Sha256) -> Checksum {
    Checksum { r#type: "sha256".into(), sum: sha256.as_str().into() }
}

fn open(path: &Path) -> Result<File> {
    File::open(path).with_context(|| format!("cannot read {}", path.display()))
}

fn shown(root: &Path) -> String {
    std::path::absolute(root.join(".")).map_or_else(|_| root.display().to_string(), |full| full.display().to_string())
}

/// `.` has no name of its own, so its contents are the top.
pub fn name_in_zip(top: &Path, path: &Path) -> PathBuf {
    let is_dot = top.as_os_str() == "." || top.to_string_lossy().ends_with("/.");
    let name = top.file_name().filter(|_| !is_dot).unwrap_or_default();
    Path::new(name).components().chain(path.strip_prefix(top).unwrap_or(path).components()).collect()
}

fn private_part(entry: &str) -> Option<&str> {
    let mut end = 0;
    for part in entry.split_inclusive('/') {
        end += part.len();
        let is_example = [".example", ".sample", ".template"].iter().any(|ending| part.ends_with(ending));
        let is_private = [".git/", ".git", ".env", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"].contains(&part)
            || (part.starts_with(".env.") && !is_example)
            || [".key", ".p12", ".pfx", ".jks"].iter().any(|ending| part.ends_with(ending))
            || (part.ends_with(".pem") && part != "cacert.pem");
        if is_private {
            return Some(&entry[..end]);
        }
    }
    None
}

/// A file that takes its place only when it is whole, or standard output.
pub async fn save(mut chunks: Chunks, destination: Option<&Path>) -> Result<()> {
    let Some(path) = destination.filter(|path| *path != Path::new("-")) else {
        while let Some(chunk) = chunks.next().await.filter(|_| !crate::output::is_closed()) {
            crate::output::write(&chunk?);
        }
        return Ok(());
    };
    let unwritable = || format!("cannot write {}", path.display());
    if path.exists() && !path.is_file() {
        bail!("{} is not a file; use - for standard output", path.display());
    }
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path)).with_context(unwritable)?;
    while let Some(chunk) = chunks.next().await {
        file.write_all(&chunk?).with_context(unwritable)?;
    }
    file.persist(path).with_context(unwritable).map(drop)
}

#[cfg(test)]
mod tests;
