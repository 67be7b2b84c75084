//! Writes a project that runs as it is.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use fissile_crds::is_label;
use serde_json::json;

use crate::runtime::{Images, Runtime};
use crate::session::Session;
use crate::spec;

#[derive(Args)]
pub struct Init {
    /// The project's language
    #[arg(long)]
    runtime: Runtime,
    /// The name of its function, and the path of its route
    #[arg(long, default_value = "hello")]
    name: String,
    /// Where to write it [default: the working directory]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

macro_rules! templates {
    ($runtime:literal: $($name:literal),*) => {
        [$(($name, include_str!(concat!("../../templates/", $runtime, "/", $name)))),*]
    };
}

/// The names and texts of a new function's files, its main one first.
pub fn template(runtime: Runtime) -> [(&'static str, &'static str); 2] {
    match runtime {
        Runtime::Python => templates!("python": "main.py", "requirements.txt"),
        Runtime::Node => templates!("node": "index.js", "package.json"),
        Runtime::Binary => templates!("binary": "main.go", "go.mod"),
    }
}

impl Init {
    pub async fn run(self, session: &Session) -> Result<()> {
        ensure!(is_label(&self.name), "--name takes up to 63 lower-case letters, digits and inner dashes");
        let sources = template(self.runtime).map(|(name, text)| (format!("src/{name}"), text));
        let folder = self.folder.clone().unwrap_or_default();
        for name in sources.iter().map(|(name, _)| name.as_str()).chain(["specs"]) {
            let path = folder.join(name);
            ensure!(fs::symlink_metadata(&path).is_err(), "{} exists already; name a new folder", path.display());
        }

        let specs = self.specs(&self.runtime.images_for_a_file(session).await?);
        spec::files::init(&folder.join("specs"), Some(self.name.clone()), None)?;
        write(&folder.join(format!("specs/{}.yaml", self.name)), &specs)?;
        sources.into_iter().try_for_each(|(name, text)| write(&folder.join(name), text))?;
        let here = if self.runtime == Runtime::Binary { "" } else { ", and 'fissile dev' serves it on this machine" };
        note!("In that project, 'fissile spec apply --wait' puts GET /{} on the cluster{here}.", self.name);
        Ok(())
    }

    fn specs(&self, images: &Images) -> String {
        // Quoted, since YAML would read a name such as `no` or `1e3` as something else.
        let values = [
            ("$RUNTIME_IMAGE", json!(images.runtime)),
            ("$BUILDER_IMAGE", json!(images.builder)),
            ("$RUNTIME", json!(self.runtime.name())),
            ("$ARCHIVE", json!(format!("{}{}", spec::ARCHIVE_SCHEME, self.name))),
            ("$PATH", json!(format!("/{}", self.name))),
            ("$NAME", json!(self.name)),
        ];
        let template = include_str!("../../templates/specs.yaml").to_owned();
        values.iter().fold(template, |text, (mark, value)| text.replace(mark, &value.to_string()))
    }
}

fn write(path: &Path, text: &str) -> Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    say!("Created {}", path.display());
    Ok(())
}
