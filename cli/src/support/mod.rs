//! `support dump`: what somebody who helps needs to know about an install, and nothing that they must not.

mod gather;
mod redact;

use std::fs::{self, DirBuilder};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Subcommand;
use fissile_unpack::Packer;
use jiff::Timestamp;

use self::gather::Dump;
use crate::help::example;
use crate::session::Session;

#[derive(Subcommand)]
pub enum Command {
    /// Save versions, objects, Events and logs, with no code and no Secret's value
    #[command(after_help = example("fissile support dump --namespace shop"))]
    Dump {
        /// The folder that gets the dump
        #[arg(short, long, default_value = "fission-dump", value_name = "FOLDER")]
        output: PathBuf,
        /// Leave the files as they are, instead of making a zip of them
        #[arg(long)]
        nozip: bool,
    },
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self::Dump { output, nozip } = self;
        let cannot_write = || format!("cannot write into {}", output.display());
        DirBuilder::new().recursive(true).create(&output).with_context(cannot_write)?;
        // Only its owner can read it, and it goes again if the dump fails.
        let files = private_folder(&output).with_context(cannot_write)?;

        // A broken install is when this is needed, so the cluster need not serve our kinds.
        let cluster = session.bare_cluster()?;
        let gaps = Dump::gather(&cluster, session.named_namespace.as_deref(), files.path()).await?;

        let mut target = output.join(format!("fission-dump_{}", Timestamp::now().as_second()));
        if nozip {
            fs::rename(files.path(), &target).with_context(cannot_write)?;
        } else {
            target.set_extension("zip");
            zip(files.path(), &output, &target).with_context(cannot_write)?;
        }
        if gaps > 0 {
            warning!("{gaps} parts are left out; missing.txt in the dump says which, and why");
        }
        say!("The dump is in {}", target.display());
        Ok(())
    }
}

fn private_folder(parent: &Path) -> std::io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.tempdir_in(parent)
}

fn zip(files: &Path, folder: &Path, target: &Path) -> Result<()> {
    let mut packer = Packer::default();
    packer.add("fission-dump", files)?;
    packer.write(tempfile::NamedTempFile::new_in(folder)?)?.persist(target)?;
    Ok(())
}
