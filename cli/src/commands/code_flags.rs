//! The flags that give a Package its code.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use fissile_crds::{Archive, OciArchive, PackageSpec};
use fissile_wire::store::{self, Sha256};
use k8s_openapi::api::core::v1::LocalObjectReference;
use serde_json::Value;

use super::saving::SpecFlags;
use crate::code::{Bundle, INLINE_LIMIT, SingleFile, archive_at, checksum, download};
use crate::flag_values::{set, set_list};
use crate::json::Fields;
use crate::session::Session;
use crate::{gateway, spec};

#[derive(Args)]
#[command(next_help_heading = "Code")]
pub struct CodeFlags {
    /// One file or URL to run as it is, not zipped
    #[arg(long, value_name = "FILE", conflicts_with = "deployarchive")]
    code: Option<String>,
    /// Files, folders, globs or one URL that are ready to run; zipped unless it is one zip or tar
    #[arg(long, visible_alias = "deploy", value_name = "GLOB")]
    deployarchive: Vec<String>,
    /// The same, for source that the Environment's builder builds
    #[arg(long, visible_aliases = ["source", "src"], value_name = "GLOB")]
    sourcearchive: Vec<String>,
    /// An image that holds code which is ready to run
    #[arg(long, value_name = "IMAGE", conflicts_with_all = ["code", "deployarchive", "sourcearchive"])]
    oci: Option<String>,
    /// A Secret with a login for that image's registry
    #[arg(long, value_name = "SECRET", requires = "oci")]
    oci_secret: Vec<String>,
    /// The folder that holds the code, in the image or in the archive at a URL
    #[arg(long, value_name = "PATH")]
    subpath: Option<String>,
    /// The sha256 of the deployment; without it, a URL is downloaded to compute one
    #[arg(long, value_name = "SHA256")]
    deploychecksum: Option<Sha256>,
    /// The sha256 of the source
    #[arg(long, value_name = "SHA256")]
    srcchecksum: Option<Sha256>,
    /// Give a URL no checksum
    #[arg(long)]
    insecure: bool,
    /// The build command, in place of the Environment's
    #[arg(long, value_name = "COMMAND")]
    buildcmd: Option<String>,
}

/// The flags, with their files read.
#[derive(Default)]
pub struct Code {
    deployment: Option<Archive>,
    source: Option<Archive>,
    buildcmd: Option<String>,
    image: Option<Image>,
    uploads: Vec<Bundle>,
    /// With `--spec` or `--dry`: the `ArchiveUploadSpec` documents that the archives refer to.
    pub recipes: Vec<Value>,
}

struct Image {
    name: String,
    secrets: Vec<String>,
    sub_path: Option<String>,
}

impl Image {
    /// A new tag of an image keeps the folder and the Secrets of the old one.
    fn replacing(&self, old: Option<OciArchive>) -> Archive {
        let (image, digest) = self.name.split_once('@').unwrap_or((&self.name, ""));
        let mut oci = OciArchive { image: image.into(), digest: digest.into(), ..old.unwrap_or_default() };
        set(&mut oci.sub_path, &self.sub_path);
        set_list(
            &mut oci.image_pull_secrets,
            self.secrets.iter().map(|name| LocalObjectReference { name: name.clone() }),
        );
        Archive { r#type: "oci".into(), oci: Some(Box::new(oci)), ..Archive::default() }
    }
}

impl CodeFlags {
    pub fn has_files(&self) -> bool {
        self.code.is_some() || self.oci.is_some() || !self.deployarchive.is_empty() || !self.sourcearchive.is_empty()
    }

    pub async fn read(&self, target: &SpecFlags) -> Result<Code> {
        let mut code = Code { buildcmd: self.buildcmd.clone(), ..Code::default() };
        let has_url =
            self.code.iter().chain(&self.deployarchive).chain(&self.sourcearchive).any(|it| download::is_url(it));
        ensure!(self.subpath.is_none() || self.oci.is_some() || has_url, "--subpath needs --oci, or an archive's URL");
        code.image = self.oci.clone().map(|name| Image {
            name,
            secrets: self.oci_secret.clone(),
            sub_path: self.subpath.clone(),
        });
        let (deployment, single) = match &self.code {
            Some(folder) if Path::new(folder).is_dir() => bail!("--code takes one file; use --deploy '{folder}/*'"),
            Some(file) => (std::slice::from_ref(file), SingleFile::AsItIs),
            None => (self.deployarchive.as_slice(), SingleFile::ZippedUnlessAnArchive),
        };
        code.deployment = self.archive(deployment, single, &self.deploychecksum, target, &mut code).await?;
        let single = SingleFile::ZippedUnlessAnArchive;
        code.source = self.archive(&self.sourcearchive, single, &self.srcchecksum, target, &mut code).await?;
        Ok(code)
    }

    async fn archive(
        &self,
        inputs: &[String],
        single: SingleFile,
        expected: &Option<Sha256>,
        target: &SpecFlags,
        code: &mut Code,
    ) -> Result<Option<Archive>> {
        if inputs.is_empty() {
            ensure!(expected.is_none(), "a checksum was given without its archive");
            return Ok(None);
        }
        if let Some(url) = inputs.iter().find(|input| download::is_url(input)) {
            ensure!(inputs.len() == 1, "an archive is one URL or some files, not both");
            let mut archive = archive_at(url.clone());
            set(&mut archive.sub_path, &self.subpath);
            match expected.clone().or_else(|| store::parse_url(url)) {
                Some(sum) => archive.checksum = checksum(&sum),
                None if self.insecure => {}
                None => {
                    let advice = "cannot compute the archive's checksum (give it with a flag, or use --insecure)";
                    archive.checksum = checksum(&download::digest(url).await.context(advice)?);
                }
            }
            return Ok(Some(archive));
        }

        let bundle = Bundle::build(Path::new(""), inputs, &[], single)?;
        bundle.warn_of_private_entries("the archive", "use a narrower glob");
        if let Some(expected) = expected {
            expected.expect(bundle.sha256.clone())?;
        }
        if target.is_offline() {
            let recipe = spec::files::recipe(&target.specdir, inputs)?;
            let archive = archive_at(format!("{}{}", spec::ARCHIVE_SCHEME, recipe.text("name")));
            code.recipes.push(recipe);
            return Ok(Some(archive));
        }
        let archive = bundle.archive(INLINE_LIMIT);
        code.uploads.extend((bundle.size >= INLINE_LIMIT).then_some(bundle));
        Ok(Some(archive))
    }
}

impl Code {
    pub fn is_empty(&self) -> bool {
        self.deployment.is_none() && self.source.is_none() && self.buildcmd.is_none() && self.image.is_none()
    }

    pub fn apply(&self, package: &mut PackageSpec) {
        // A deployment outranks a source, so one that stayed would hide the new build.
        if self.source.is_some() {
            package.deployment = Archive::default();
        }
        if let Some(image) = &self.image {
            package.deployment = image.replacing(package.deployment.oci.take().map(|old| *old));
        }
        set(&mut package.deployment, &self.deployment);
        set(&mut package.source, &self.source);
        set(&mut package.buildcmd, &self.buildcmd);
    }

    pub async fn upload(&self, session: &Session) -> Result<()> {
        for bundle in &self.uploads {
            gateway::upload(session.cluster().await?, &session.namespace, bundle, "the archive").await?;
        }
        Ok(())
    }
}
