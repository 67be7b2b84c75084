//! A spec directory as `fissile dev` sees it: checked as for an apply, with its archives left as files.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::directory::{self, Directory};
use super::resolve::{self, Placement};
use super::{ARCHIVE_SCHEME, Source};
use crate::json::Fields;
use crate::kind::Kind;
use crate::object;
use crate::resource::Resource;

pub struct Specs(Directory);

/// An `ArchiveUploadSpec`.
pub struct Recipe {
    pub root: PathBuf,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
}

impl Source {
    pub fn path(&self) -> &Path {
        &self.specdir
    }

    /// The spec files, as far as they can be listed, and the files of their values.
    pub fn files(&self) -> Vec<PathBuf> {
        [directory::files(&self.specdir, &self.specignore).unwrap_or_default(), self.values.files.clone()].concat()
    }
}

impl Specs {
    /// `namespace` is for objects that name none.
    pub fn read(source: &Source, namespace: &str) -> Result<Self> {
        let mut directory = source.directory(namespace)?;
        resolve::place(&mut directory, &Placement { namespace, force: source.force_namespace });
        resolve::validate(&mut directory, true)?;
        Ok(Self(directory))
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.0.objects.iter().any(|(its_kind, _)| *its_kind == kind)
    }

    pub fn all<K: DeserializeOwned>(&self, kind: impl Into<Resource>) -> Result<Vec<K>> {
        let kind = kind.into();
        self.0
            .objects
            .iter()
            .filter(|(its_kind, _)| *its_kind == kind)
            .map(|(_, entry)| object::read(&entry.value))
            .collect()
    }

    /// The files that an archive's `url` stands for.
    pub fn recipe(&self, url: &str) -> Option<Recipe> {
        let name = url.strip_prefix(ARCHIVE_SCHEME)?;
        let recipe = &self.0.recipes.iter().find(|recipe| recipe.value.text("name") == name)?.value;
        let [include, exclude] = ["include", "exclude"].map(|field| resolve::patterns(recipe, field));
        Some(Recipe { root: self.0.root.join(recipe.text("rootdir")), include, exclude })
    }
}
