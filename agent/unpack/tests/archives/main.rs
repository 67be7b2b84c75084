//! Archives as real tools make them, those that must be refused, and the packer's round trip.
#![cfg(test)]

mod accepted;
mod packing;
mod properties;
mod refused;
mod tars;

use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fissile_unpack::{Contents, Error, Limits, unpack};
use tempfile::TempDir;
use zip::write::SimpleFileOptions;
use zip::{System, ZipWriter};

#[derive(Clone, Debug, PartialEq)]
enum Node {
    File(String, u32),
    Folder(u32),
    Link(String),
}

fn file(text: &str) -> Node {
    Node::File(text.into(), 0o644)
}

fn link(target: &str) -> Node {
    Node::Link(target.into())
}

fn zip_with(options: SimpleFileOptions, entries: &[(impl AsRef<str>, Node)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, node) in entries {
        let name = name.as_ref();
        match node {
            Node::File(text, mode) => {
                zip.start_file(name, options.unix_permissions(*mode)).unwrap();
                zip.write_all(text.as_bytes()).unwrap();
            }
            Node::Folder(mode) => zip.add_directory(name, options.unix_permissions(*mode)).unwrap(),
            Node::Link(target) => zip.add_symlink(name, target, options).unwrap(),
        }
    }
    zip.finish().unwrap().into_inner()
}

fn zip_of(entries: &[(impl AsRef<str>, Node)]) -> Vec<u8> {
    zip_with(SimpleFileOptions::DEFAULT.system(System::Unix), entries)
}

/// Overwrites bytes at an offset from the first header in the zip's directory.
fn patch_directory(zip: &mut [u8], offset: usize, bytes: &[u8]) {
    let header = zip.windows(4).position(|window| window == b"PK\x01\x02").unwrap();
    zip[header + offset..][..bytes.len()].copy_from_slice(bytes);
}

struct Unpacked {
    scratch: TempDir,
    result: Result<Contents, Error>,
}

impl Unpacked {
    fn new(zip: &[u8]) -> Self {
        Self::within(zip, Limits::default())
    }

    fn within(zip: &[u8], limits: Limits) -> Self {
        let scratch = TempDir::new().unwrap();
        let result = unpack(Cursor::new(zip), &scratch.path().join("code"), limits);
        Self { scratch, result }
    }

    fn root(&self) -> PathBuf {
        self.scratch.path().join("code")
    }

    #[track_caller]
    fn holds(&self, expected: &[(&str, Node)]) {
        assert!(self.result.is_ok(), "{:?}", self.result);
        let expected: BTreeMap<_, _> = expected.iter().map(|(name, node)| ((*name).to_owned(), node.clone())).collect();
        assert_eq!(tree(&self.root()), expected);
    }

    #[track_caller]
    fn is_refused(&self, words: &[&str]) {
        let error = self.result.as_ref().unwrap_err();
        assert!(!error.is_transient(), "{error}");
        assert!(words.iter().all(|word| error.to_string().contains(word)), "{error}");
    }
}

fn tree(root: &Path) -> BTreeMap<String, Node> {
    let describe = |found: walkdir::DirEntry| {
        let path = found.path();
        let mode = found.metadata().unwrap().permissions().mode() & 0o7777;
        let node = if found.path_is_symlink() {
            Node::Link(std::fs::read_link(path).unwrap().to_str().unwrap().into())
        } else if path.is_dir() {
            Node::Folder(mode)
        } else {
            Node::File(String::from_utf8_lossy(&std::fs::read(path).unwrap()).into(), mode)
        };
        (path.strip_prefix(root).unwrap().to_str().unwrap().to_owned(), node)
    };
    walkdir::WalkDir::new(root).min_depth(1).into_iter().map(Result::unwrap).map(describe).collect()
}
