//! Writes tars to disk, one over the other. A lone tar is the case of one layer.

use std::io::{Read, Seek};
use std::path::Path;

use crate::inspect::TopFolder;
use crate::links::Links;
use crate::name::is_within;
use crate::tar_entries::{Entry, Kind, Usage, visit};
use crate::tree::Tree;
use crate::{Contents, Error, Limits};

const WHITEOUT: &str = ".wh.";
/// After [`WHITEOUT`], this stands for all that the folder holds.
const OPAQUE: &str = ".wh..opq";

/// The layers of an image, merged into one folder. The limits are for all of them together.
pub struct Layers<'a> {
    tree: Tree<'a>,
    /// They reach the disk last, so that no write or removal can pass through one.
    links: Links,
    usage: Usage,
    top: TopFolder,
}

impl<'a> Layers<'a> {
    /// `folder` must not exist yet.
    pub fn new(folder: &'a Path, limits: Limits) -> Result<Self, Error> {
        let tree = Tree::create(folder, limits, u64::MAX)?;
        Ok(Self { tree, links: Links::default(), usage: Usage::of(limits), top: TopFolder::Unseen })
    }

    /// Applies the next layer: a tar, plain or compressed with gzip.
    pub fn apply(&mut self, mut layer: impl Read + Seek) -> Result<(), Error> {
        // A whiteout hides only what lower layers hold, wherever in its own layer it stands.
        if !matches!(self.top, TopFolder::Unseen) {
            visit(&mut layer, &mut { self.usage }, |entry, _| self.white_out(&entry.path))?;
            layer.rewind().map_err(|cause| Error::Damaged(cause.to_string()))?;
        }
        self.write(layer, |path| whiteout(path).is_none())
    }

    /// Makes the links. One outside `sub_path` that leaves the folder is left out, since every base image has such.
    pub fn finish(mut self, sub_path: &str) -> Result<Contents, Error> {
        for (path, target) in self.links.iter() {
            match self.links.check_stays_inside(path, target) {
                Ok(()) => self.tree.write_link(path, target)?,
                Err(error) if is_within(path, sub_path) || is_within(sub_path, path) => return Err(error),
                Err(_) => {}
            }
        }
        Ok(Contents { unpacked_bytes: self.usage.bytes, top_folder: self.top.name() })
    }

    pub(crate) fn write(&mut self, tar: impl Read, is_wanted: fn(&str) -> bool) -> Result<(), Error> {
        let mut usage = self.usage;
        visit(tar, &mut usage, |entry, usage| if is_wanted(&entry.path) { self.put(entry, usage) } else { Ok(()) })?;
        self.usage = usage;
        Ok(())
    }

    /// A later entry replaces an earlier one of its name, except that two folders are joined.
    fn put(&mut self, Entry { path, kind, content }: Entry<'_>, usage: &mut Usage) -> Result<(), Error> {
        self.links.check_not_below(&path)?;
        let is_folder = matches!(kind, Kind::Folder);
        self.top.see(&path, is_folder);
        // GNU tar writes a file that it is given twice as a hard link to itself.
        let is_repeat = matches!(&kind, Kind::HardLink { original } if *original == path);
        if is_repeat || (is_folder && self.tree.has_folder(&path)) {
            return Ok(());
        }
        self.remove(&path)?;
        let target = match kind {
            Kind::Folder => return self.tree.ensure_folder(&path),
            Kind::File { size, mode } => return self.tree.write_file(&path, content, size, Some(mode)),
            Kind::Link { target } => target,
            Kind::HardLink { original } => match self.links.target(&original) {
                Some(target) => target.to_owned(),
                None => return usage.add(0, self.tree.write_hard_link(&path, &original)?),
            },
        };
        self.tree.ensure_parent(&path)?;
        self.links.add(path, target)
    }

    fn white_out(&mut self, path: &str) -> Result<(), Error> {
        match whiteout(path) {
            None => Ok(()),
            Some((_, "" | "." | "..")) => Err(Error::unusable(path, "it is a whiteout that names no file")),
            Some((folder, OPAQUE)) => {
                self.links.remove_below(folder.trim_end_matches('/'));
                self.tree.empty(folder)
            }
            Some((folder, name)) => self.remove(&format!("{folder}{name}")),
        }
    }

    fn remove(&mut self, path: &str) -> Result<(), Error> {
        self.links.remove(path);
        self.tree.remove(path)
    }
}

/// The folder of a whiteout, with its last slash, and the name that it hides there.
fn whiteout(path: &str) -> Option<(&str, &str)> {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    Some((folder, name.strip_prefix(WHITEOUT)?))
}
