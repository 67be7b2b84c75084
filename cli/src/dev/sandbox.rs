//! What a pod's volumes would hold, in a temporary folder that only this user can read.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::values::Values;

pub struct Sandbox {
    folder: TempDir,
    /// Where the code goes, as a runtime will print it.
    pub code: PathBuf,
}

impl Sandbox {
    /// With the Secrets and ConfigMaps, and no code yet.
    pub fn new(values: &Values) -> Result<Self> {
        let folder =
            tempfile::Builder::new().prefix("fissile-").permissions(PermissionsExt::from_mode(0o700)).tempdir();
        let folder = folder.context("cannot make a temporary folder")?;
        let volume = folder.path().canonicalize()?.join("userfunc");
        fs::create_dir(&volume)?;
        for (path, value) in &values.files {
            let path = folder.path().join(path);
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, value))?;
        }
        Ok(Self { folder, code: volume.join("deployarchive") })
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }
}
