//! Package: a function's code, as source to build or ready to run.

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::LocalObjectReference;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::{CustomResource, ResourceExt};
use sha2::{Digest, Sha256};

use crate::conditions::{self, Verdict};
use crate::encoding::{api_types, given};
use crate::{Environment, ObjectReference, Validate, reasons::ReferenceReason};

/// The most bytes that an archive may hold inline.
pub const LITERAL_LIMIT: usize = 256 * 1024;

/// The reason of a Package's `Ready` when its archive is damaged, unsafe or over a limit.
pub const ARCHIVE_REFUSED: &str = "ArchiveRefused";

/// The values of `status.buildstatus`.
pub mod build_status {
    pub const PENDING: &str = "pending";
    pub const RUNNING: &str = "running";
    pub const SUCCEEDED: &str = "succeeded";
    pub const FAILED: &str = "failed";
    pub const NONE: &str = "none";

    /// Fission loads a Package only in these states.
    pub const SETTLED: [&str; 2] = [SUCCEEDED, NONE];
}

api_types! {
    /// Source to build, or code that is ready to run. With both, the deployment serves.
    #[derive(CustomResource)]
    #[kube(group = "fission.io", version = "v1", kind = "Package", namespaced, status = "PackageStatus")]
    #[kube(shortname = "pkg", derive = "PartialEq", derive = "Default", doc = "The code of one or more functions.")]
    pub struct PackageSpec {
        /// The Environment that builds the source.
        pub environment: ObjectReference,
        /// Input to a build.
        pub source: Archive,
        /// Code that is ready to run.
        pub deployment: Archive,
        /// Overrides the Environment's build command.
        pub buildcmd: String,
    }

    pub struct Archive {
        /// "literal", "url" or "oci". Informational: the field that is filled decides.
        pub r#type: String,
        /// A file, a zip or a tar, inline, of at most 256 KiB.
        #[schemars(with = "String", extend("format" = "byte"))]
        pub literal: Option<ByteString>,
        /// Where to download a file, a zip or a tar.
        pub url: String,
        /// Checked against the literal or the download.
        pub checksum: Checksum,
        /// The folder or file in the archive at `url` that holds the code. Default: all of it.
        pub sub_path: String,
        /// An image that holds the code. Only for a deployment.
        pub oci: Option<Box<OciArchive>>,
    }

    pub struct Checksum {
        /// "sha256".
        pub r#type: String,
        /// 64 hexadecimal digits.
        pub sum: String,
    }

    pub struct OciArchive {
        /// Such as registry.example/shop/cart:3. A tag is resolved once.
        pub image: String,
        /// "sha256:" and 64 hexadecimal digits. It wins over the tag.
        pub digest: String,
        /// The folder or file in the image that holds the code. Default: all of it.
        pub sub_path: String,
        /// Secrets of this namespace with logins for the registry.
        pub image_pull_secrets: Vec<LocalObjectReference>,
    }

    pub struct PackageStatus {
        pub conditions: Vec<Condition>,
        pub observed_generation: i64,
        /// pending, running, succeeded, failed or none. Set it to pending to build again.
        pub buildstatus: String,
        /// The end of the last build's output.
        pub buildlog: String,
        pub last_update_timestamp: Option<Time>,
        /// The sha256 of the code that is served.
        pub content_hash: String,
        /// The last good download or build, in the store.
        pub artifact: Option<Artifact>,
        /// The current source, as builds take it from the store.
        pub source: Option<Artifact>,
        /// Recent downloads and builds, newest first. Going back to one of them makes nothing anew.
        pub recent: Vec<Made>,
        /// What the last good build left in FISSILE_BUILD_CACHE.
        pub build_cache: Option<Made>,
        /// The download or build that is due, is running, or has failed.
        pub job: Option<Box<PackageJob>>,
        /// Counts attempts at any job, so that each has a pod of its own.
        pub attempts: u64,
        /// The archives that a takeover has copied from Fission's storage.
        pub copies: Vec<ArchiveCopy>,
        /// What Fission had built of the source, until the operator has entered it in `recent`.
        pub inherited_build: Option<InheritedBuild>,
    }

    /// An archive in the store that stands for a URL.
    pub struct ArchiveCopy {
        pub url: String,
        pub artifact: Artifact,
    }

    pub struct InheritedBuild {
        /// The generation of the spec whose source was built.
        pub generation: i64,
        pub artifact: Artifact,
    }

    /// What a download or a build gave.
    pub struct Made {
        /// A hash of the URL and checksum, or of the source, command and builder image.
        pub input: String,
        pub artifact: Artifact,
        /// For an image, the digest that its name stood for.
        pub image_digest: String,
    }

    pub struct PackageJob {
        /// A hash of the input and of the settings that it runs with.
        pub setup: String,
        /// The pod of the current attempt. Empty once the job has failed for good.
        pub pod: String,
        /// Attempts in a row that failed.
        pub failures: u32,
        /// The current attempt does not start before this.
        pub not_before: Option<Time>,
        /// Why the last attempt failed, in one word.
        pub reason: String,
        pub message: String,
    }

    /// An archive in the store, under the Package's namespace.
    pub struct Artifact {
        /// In lower-case hexadecimal.
        pub sha256: String,
        /// In bytes.
        pub size: u64,
    }
}

/// The sha256 of `bytes`, in lower-case hexadecimal.
pub fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A `subPath` without the slashes and dots that do not change its meaning. Empty for the top.
pub fn clean_sub_path(text: &str) -> String {
    text.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/")
}

/// What an archive holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content<'a> {
    Literal(&'a [u8]),
    Url(&'a str),
    Oci(&'a OciArchive),
}

impl Archive {
    /// An inline archive with its checksum.
    pub fn from_literal(bytes: Vec<u8>) -> Self {
        let checksum = Checksum { r#type: "sha256".into(), sum: sha256_hex(&bytes) };
        Self { r#type: "literal".into(), literal: Some(ByteString(bytes)), checksum, ..Self::default() }
    }

    /// `None` for no archive, which files also spell `{checksum: {}}`.
    pub fn content(&self) -> Option<Content<'_>> {
        let oci = self.oci.as_deref().map(Content::Oci);
        oci.or(self.literal().map(Content::Literal)).or(given(&self.url).map(Content::Url))
    }

    pub fn literal(&self) -> Option<&[u8]> {
        self.literal.as_ref().map(|literal| literal.0.as_slice()).filter(|bytes| !bytes.is_empty())
    }

    /// The checksum that the author gave, in lower case.
    pub fn sha256(&self) -> Option<String> {
        given(&self.checksum.sum).map(str::to_ascii_lowercase)
    }

    /// Whether this points into Fission's own storage service, as the deployment of an exported Package does.
    pub fn is_in_fission_storage(&self) -> bool {
        let Some(Content::Url(url)) = self.content() else { return false };
        let host = url.split_once("://").and_then(|(_, rest)| rest.split(['.', ':', '/']).next());
        host == Some("storagesvc")
    }
}

/// Where a Package's runnable code comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin<'a> {
    Deployment(Content<'a>),
    Source(Content<'a>),
}

/// Code that is ready to load.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Code<'a> {
    Literal(&'a [u8]),
    Stored(&'a Artifact),
}

impl Code<'_> {
    pub fn sha256(&self) -> String {
        match self {
            Self::Literal(bytes) => sha256_hex(bytes),
            Self::Stored(artifact) => artifact.sha256.clone(),
        }
    }
}

impl Package {
    pub fn environment_name(&self) -> Option<&str> {
        given(&self.spec.environment.name)
    }

    /// The deployment, unless it only names a build that Fission made of the source.
    pub fn origin(&self) -> Option<Origin<'_>> {
        let source = self.spec.source.content().map(Origin::Source);
        if source.is_some() && self.spec.deployment.is_in_fission_storage() {
            return source;
        }
        self.spec.deployment.content().map(Origin::Deployment).or(source)
    }

    /// The copy of an archive of Fission's storage, unless the checksum asks for other content.
    pub fn copy_of(&self, archive: &Archive) -> Option<&Artifact> {
        let copy = &self.status.as_ref()?.copies.iter().find(|copy| copy.url == archive.url)?.artifact;
        archive.sha256().is_none_or(|sum| sum == copy.sha256).then_some(copy)
    }

    pub fn build_command<'a>(&'a self, environment: &'a Environment) -> &'a str {
        given(&self.spec.buildcmd).or(given(&environment.spec.builder.command)).unwrap_or("/build")
    }

    /// Whether [`Self::code`] is what the present spec gives.
    pub fn is_ready(&self) -> bool {
        let ready = self.status.as_ref().and_then(|status| conditions::find(&status.conditions, conditions::READY));
        ready.is_some_and(|ready| ready.status == "True" && ready.observed_generation == self.metadata.generation)
    }

    /// The code to load, or the `Ready` verdict of a Function that waits for it.
    ///
    /// The last good artifact serves while a new one is being downloaded or built, and if that fails.
    pub fn code(&self) -> Result<Code<'_>, Verdict> {
        let no = |reason, why: &str| Verdict::no(reason, format!("Package {}: {why}", self.name_any()));
        if let Some(invalid) = Verdict::from_problems(&self.validate()) {
            return Err(no(ReferenceReason::PackageInvalid, &invalid.message));
        }
        let status = self.status.as_ref();
        let ready = status.and_then(|status| conditions::find(&status.conditions, conditions::READY));
        let refused = ready
            .filter(|ready| ready.reason == ARCHIVE_REFUSED && ready.observed_generation == self.metadata.generation);
        match (self.origin(), status.and_then(|status| status.artifact.as_ref())) {
            (None, _) => Err(no(ReferenceReason::PackageEmpty, "it has no code; set spec.deployment or spec.source")),
            (Some(Origin::Deployment(Content::Literal(bytes))), _) => refused
                .map_or(Ok(Code::Literal(bytes)), |refused| Err(no(ReferenceReason::PackageInvalid, &refused.message))),
            (Some(_), Some(artifact)) => Ok(Code::Stored(artifact)),
            (Some(_), None) => {
                let failed = status.is_some_and(|status| status.buildstatus == build_status::FAILED);
                let why = ready.filter(|ready| ready.status != "True").map(|ready| ready.message.as_str());
                let reason =
                    if failed { ReferenceReason::PackageBuildFailed } else { ReferenceReason::PackageNotReady };
                Err(no(reason, why.unwrap_or("it has not been downloaded or built yet")))
            }
        }
    }
}
