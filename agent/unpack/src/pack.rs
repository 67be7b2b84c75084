//! Makes zips whose bytes depend only on names, content and executable bits.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, System, ZipWriter};

use crate::links::Links;
use crate::name::normalize;
use crate::reuse::EarlierZip;
use crate::{Error, FILE_MODE, Limits, PROGRAM_MODE};

/// Below 4 GiB by more than Deflate can add to data that does not compress.
const ZIP64_FROM: u64 = 3 << 30;

/// Collects files, then writes them as a reproducible zip that [`unpack`](crate::unpack) accepts.
///
/// A link that stays inside the archive is kept as a link. One that leads to a file outside is packed as that file.
#[derive(Debug, Default)]
pub struct Packer {
    items: BTreeMap<String, Item>,
    limits: Option<Limits>,
    level: Option<i64>,
    earlier: Option<PathBuf>,
}

#[derive(Debug)]
struct Item {
    path: PathBuf,
    kind: Kind,
}

#[derive(Debug, PartialEq)]
enum Kind {
    File,
    Folder,
    Link(String),
}

impl Packer {
    /// A packer that refuses more than `limits` before it writes anything.
    pub fn within(limits: Limits) -> Self {
        Self { limits: Some(limits), ..Self::default() }
    }

    /// Gives up some of the compression for speed.
    pub fn quick(self) -> Self {
        Self { level: Some(1), ..self }
    }

    /// Copies each unchanged file from the zip at `earlier`, still compressed. If that is no zip, it is ignored.
    pub fn reusing(self, earlier: &Path) -> Self {
        Self { earlier: Some(earlier.to_owned()), ..self }
    }

    /// Adds a file, or a folder with all below it, as `name`. An empty name puts a folder's contents at the top.
    pub fn add(&mut self, name: &str, path: &Path) -> Result<(), Error> {
        self.add_filtered(name, path, |_| true)
    }

    /// As [`add`](Self::add), leaving out each path that `keep` declines, with all below it.
    pub fn add_filtered(&mut self, name: &str, root: &Path, mut keep: impl FnMut(&Path) -> bool) -> Result<(), Error> {
        for found in WalkDir::new(root).into_iter().filter_entry(|found| keep(found.path())) {
            let found = found.map_err(|error| disk(error.path().unwrap_or(root).to_owned())(error.into()))?;
            let path = found.path();
            let below = path.strip_prefix(root).unwrap_or(path);
            let below = utf8(below, path)?;
            let Some(name) = normalize(&format!("./{name}/{below}"))? else { continue };
            // What the caller named is followed, link or not.
            let kind = if found.path_is_symlink() && found.depth() > 0 {
                Kind::Link(utf8(&fs::read_link(path).map_err(disk(path))?, path)?.replace('\\', "/"))
            } else if path.is_dir() {
                Kind::Folder
            } else if path.is_file() {
                Kind::File
            } else {
                return Err(Error::unusable(&name, "it is not a file, a folder or a link"));
            };
            self.insert(name, Item { path: path.to_owned(), kind })?;
        }
        Ok(())
    }

    fn insert(&mut self, name: String, item: Item) -> Result<(), Error> {
        match self.items.get(&name) {
            None => drop(self.items.insert(name, item)),
            Some(known) if known.path == item.path || (known.kind == Kind::Folder && item.kind == Kind::Folder) => {}
            Some(known) => return Err(Error::SameName { name, first: known.path.clone(), second: item.path }),
        }
        self.limits.map_or(Ok(()), |limits| limits.check(self.items.len() as u64, 0))
    }

    /// Whether nothing but folders has been added.
    pub fn is_empty(&self) -> bool {
        self.items.values().all(|item| item.kind == Kind::Folder)
    }

    /// Writes the zip, and gives the writer back.
    pub fn write<W: Write + Seek>(&self, output: W) -> Result<W, Error> {
        let mut links = Links::default();
        for (name, item) in &self.items {
            if let Kind::Link(target) = &item.kind {
                links.add(name.clone(), target.clone())?;
            }
        }
        let options = SimpleFileOptions::DEFAULT.system(System::Unix).compression_method(CompressionMethod::Deflated);
        let options = options.compression_level(self.level);
        if let Some(limits) = self.limits {
            limits.check(0, self.content_bytes(&links))?;
        }
        let mut zip = ZipWriter::new(output);
        let mut files = FileWriter {
            options,
            earlier: self.earlier.as_deref().and_then(EarlierZip::open),
            buffer: vec![0; 128 << 10],
        };
        for (name, item) in &self.items {
            links.check_not_below(name)?;
            match &item.kind {
                Kind::Folder => zip.add_directory(name, options.unix_permissions(PROGRAM_MODE)).map_err(written)?,
                Kind::File => files.write(&mut zip, name, &item.path)?,
                Kind::Link(target) => match links.check_stays_inside(name, target) {
                    Ok(()) => zip.add_symlink(name, target, options).map_err(written)?,
                    Err(_) if item.path.is_file() => files.write(&mut zip, name, &item.path)?,
                    Err(error) => return Err(error),
                },
            }
        }
        zip.finish().map_err(written)
    }

    fn content_bytes(&self, links: &Links) -> u64 {
        let is_copied = |(name, item): &(&String, &Item)| match &item.kind {
            Kind::File => true,
            Kind::Folder => false,
            Kind::Link(target) => links.check_stays_inside(name, target).is_err(),
        };
        let sizes = self.items.iter().filter(is_copied).filter_map(|(_, item)| fs::metadata(&item.path).ok());
        sizes.fold(0, |sum, file| sum.saturating_add(file.len()))
    }
}

struct FileWriter {
    options: SimpleFileOptions,
    earlier: Option<EarlierZip>,
    buffer: Vec<u8>,
}

impl FileWriter {
    fn write<W: Write + Seek>(&mut self, zip: &mut ZipWriter<W>, name: &str, path: &Path) -> Result<(), Error> {
        let mut file = File::open(path).map_err(disk(path))?;
        let metadata = file.metadata().map_err(disk(path))?;
        let mode = if is_executable(&metadata) { PROGRAM_MODE } else { FILE_MODE };
        if let Some(earlier) = &mut self.earlier {
            if let Some(entry) = earlier.equal_entry(name, mode, metadata.len(), &file) {
                return zip.raw_copy_file(entry).map_err(written);
            }
            file.rewind().map_err(disk(path))?;
        }
        let options = self.options.unix_permissions(mode).large_file(metadata.len() >= ZIP64_FROM);
        zip.start_file(name, options).map_err(written)?;
        loop {
            match file.read(&mut self.buffer).map_err(disk(path))? {
                0 => return Ok(()),
                count => zip.write_all(&self.buffer[..count]).map_err(Error::Output)?,
            }
        }
    }
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata) -> bool {
    std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o111 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &Metadata) -> bool {
    false
}

fn utf8<'a>(text: &'a Path, of: &Path) -> Result<&'a str, Error> {
    text.to_str().ok_or_else(|| Error::unusable(&of.to_string_lossy(), "its name or target is not UTF-8"))
}

fn disk(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Disk { path: path.as_ref().to_owned(), cause }
}

fn written(error: ZipError) -> Error {
    Error::Output(error.into())
}
