//! Reads an archive's names, and refuses what must not be unpacked.

use std::io::{Read, Seek};

use zip::read::{Config, ZipFile, ZipFileEntry};
use zip::unstable::read::ZipIterable;
use zip::{CompressionMethod, ZipReadOptions};

use crate::links::Links;
use crate::name::{MAX_PATH_BYTES, normalize};
use crate::tar_entries::{self, Usage};
use crate::{Error, Format, Limits};

/// What an archive holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    pub unpacked_bytes: u64,
    /// The folder that holds everything else, if there is one.
    pub top_folder: Option<String>,
}

/// Checks names, links and limits, and writes nothing. Of a zip it reads only the directory.
pub fn inspect(mut archive: impl Read + Seek, limits: Limits) -> Result<Contents, Error> {
    if is_tar(&mut archive)? {
        inspect_tar(archive, limits, drop)
    } else {
        Ok(Inspected::open(archive, limits)?.contents)
    }
}

/// The paths of all but its folders, if it passes [`inspect`].
pub fn file_names(mut archive: impl Read + Seek, limits: Limits) -> Result<Vec<String>, Error> {
    let mut names = Vec::new();
    if is_tar(&mut archive)? {
        inspect_tar(archive, limits, |name| names.push(name))?;
        return Ok(names);
    }
    visit(&mut Inspected::open(archive, limits)?.zip, |entry, _| {
        names.extend((!matches!(entry.kind, Kind::Folder)).then_some(entry.path));
        Ok(())
    })?;
    Ok(names)
}

pub(crate) fn is_tar(archive: impl Read + Seek) -> Result<bool, Error> {
    Ok(Format::of(archive).map_err(|cause| Error::Damaged(cause.to_string()))? == Some(Format::Tar))
}

fn inspect_tar(tar: impl Read, limits: Limits, mut each_file: impl FnMut(String)) -> Result<Contents, Error> {
    let (mut usage, mut links, mut top) = (Usage::of(limits), Links::default(), TopFolder::Unseen);
    tar_entries::visit(tar, &mut usage, |tar_entries::Entry { path, kind, .. }, _| {
        links.check_not_below(&path)?;
        top.see(&path, matches!(kind, tar_entries::Kind::Folder));
        match kind {
            tar_entries::Kind::Folder => return Ok(()),
            tar_entries::Kind::Link { target } => links.add(path.clone(), target)?,
            tar_entries::Kind::File { .. } | tar_entries::Kind::HardLink { .. } => {}
        }
        each_file(path);
        Ok(())
    })?;
    links.iter().try_for_each(|(path, target)| links.check_stays_inside(path, target))?;
    Ok(Contents { unpacked_bytes: usage.bytes, top_folder: top.name() })
}

pub(crate) enum Kind {
    File,
    Folder,
    Link,
}

pub(crate) struct Entry {
    pub(crate) path: String,
    pub(crate) kind: Kind,
    pub(crate) header: ZipFileEntry<'static>,
}

impl Entry {
    fn read(header: ZipFileEntry<'static>) -> Result<Option<Self>, Error> {
        let name = header.name()?;
        let Some(path) = normalize(&name)? else { return Ok(None) };
        let marked_as_folder = header.unix_mode().is_some_and(|mode| mode & 0o170_000 == 0o040_000);
        let kind = if name.ends_with(['/', '\\']) || (marked_as_folder && header.size() == 0) {
            Kind::Folder
        } else if header.encrypted() {
            return Err(Error::unusable(&name, "it is encrypted; zip it without a password"));
        } else if !matches!(header.compression(), CompressionMethod::Stored | CompressionMethod::Deflated) {
            return Err(Error::unusable(&name, "its compression is not supported; zip it with Deflate"));
        } else if header.is_symlink() {
            Kind::Link
        } else {
            Kind::File
        };
        Ok(Some(Self { path, kind, header }))
    }
}

/// An entry's content. Its CRC is checked at the end.
pub(crate) fn content<'a, R: Read + Seek>(
    header: ZipFileEntry<'a>,
    path: &str,
    zip: &'a mut R,
) -> Result<ZipFile<'a, R>, Error> {
    header.with_reader(zip, ZipReadOptions::new()).map_err(|cause| Error::damaged_entry(path, cause))
}

/// A zip that passed every check that its directory allows.
pub(crate) struct Inspected<R> {
    zip: ZipIterable<R>,
    pub(crate) links: Links,
    pub(crate) contents: Contents,
}

impl<R: Read + Seek> Inspected<R> {
    pub(crate) fn open(zip: R, limits: Limits) -> Result<Self, Error> {
        let mut zip = ZipIterable::try_new(zip, Config::default())?;
        limits.check(zip.len() as u64, 0)?;
        let mut links = Links::default();
        let mut unpacked_bytes = 0_u64;
        let mut top = TopFolder::Unseen;
        visit(&mut zip, |entry, reader| {
            unpacked_bytes = unpacked_bytes.saturating_add(entry.header.size());
            limits.check(0, unpacked_bytes)?;
            top.see(&entry.path, matches!(entry.kind, Kind::Folder));
            if let Kind::Link = entry.kind {
                let mut target = String::new();
                (content(entry.header, &entry.path, reader)?
                    .take(MAX_PATH_BYTES as u64 + 1)
                    .read_to_string(&mut target))
                .map_err(|cause| Error::damaged_entry(&entry.path, cause))?;
                links.add(entry.path, target)?;
            }
            Ok(())
        })?;
        if links.iter().next().is_some() {
            links.iter().try_for_each(|(path, target)| links.check_stays_inside(path, target))?;
            visit(&mut zip, |entry, _| links.check_not_below(&entry.path))?;
        }
        Ok(Self { zip, links, contents: Contents { unpacked_bytes, top_folder: top.name() } })
    }

    #[cfg(unix)]
    pub(crate) fn for_each(&mut self, each: impl FnMut(Entry, &mut R) -> Result<(), Error>) -> Result<(), Error> {
        visit(&mut self.zip, each)
    }
}

fn visit<R: Read + Seek>(
    zip: &mut ZipIterable<R>,
    mut each: impl FnMut(Entry, &mut R) -> Result<(), Error>,
) -> Result<(), Error> {
    let headers = zip.files()?;
    while let Some(header) = headers.next() {
        if let Some(entry) = Entry::read(header?)? {
            each(entry, headers.reader_mut())?;
        }
    }
    Ok(())
}

pub(crate) enum TopFolder {
    Unseen,
    Only(String),
    None,
}

impl TopFolder {
    pub(crate) fn name(self) -> Option<String> {
        match self {
            Self::Only(folder) => Some(folder),
            Self::Unseen | Self::None => None,
        }
    }

    pub(crate) fn see(&mut self, path: &str, is_folder: bool) {
        let folder = path.split_once('/').map(|(folder, _)| folder).or(is_folder.then_some(path));
        match (&*self, folder) {
            (Self::Unseen, Some(folder)) => *self = Self::Only(folder.to_owned()),
            (Self::Only(known), Some(folder)) if known == folder => {}
            _ => *self = Self::None,
        }
    }
}
