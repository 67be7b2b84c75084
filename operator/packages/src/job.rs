//! A download or a build that a Package needs, and the ways in which an attempt can fail.

use fissile_crds::{Environment, ImageReference, OciArchive, Package, PackageStatus, clean_sub_path};
use fissile_wire::{
    job::{Cause, TaskFailure},
    store::Sha256,
};
use kube::ResourceExt;
use serde_json::json;

use crate::hash::short_hash;
use crate::{Settings, build_cache};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobKind {
    Download,
    Build,
}

impl JobKind {
    pub const ALL: [Self; 2] = [Self::Download, Self::Build];

    pub fn name(self) -> &'static str {
        match self {
            Self::Download => "download",
            Self::Build => "build",
        }
    }
}

#[derive(Clone, Debug)]
pub enum Job<'a> {
    Download {
        url: String,
        sha256: Option<Sha256>,
        sub_path: String,
    },
    /// `resolved` is the digest that an earlier pull of the same image found.
    Pull {
        archive: &'a OciArchive,
        image: ImageReference,
        resolved: Option<Sha256>,
    },
    Build {
        source: Sha256,
        recipe: Recipe<'a>,
    },
}

/// All of a build but its source.
#[derive(Clone, Debug)]
pub struct Recipe<'a> {
    pub command: &'a str,
    pub environment: &'a Environment,
    pub cache: Option<Sha256>,
    pub last_output: Option<Sha256>,
}

impl<'a> Recipe<'a> {
    pub fn of(package: &'a Package, environment: &'a Environment, status: &PackageStatus) -> Self {
        let cache = build_cache::usable(status, environment);
        // A build with no cache takes nothing at all from the last one, and an archive that is kept is not packed.
        let is_of_use = cache.is_some() && !environment.spec.keeparchive;
        let last_output = status.artifact.as_ref().filter(|_| is_of_use).and_then(|it| it.sha256.parse().ok());
        Self { command: package.build_command(environment), environment, cache, last_output }
    }

    /// Pods with one fingerprint build a source alike.
    pub fn fingerprint(&self, settings: &Settings) -> String {
        let limits = (settings.limits(), settings.build_seconds, settings.max_build_cache_bytes);
        let spec = &self.environment.spec;
        let pod =
            (self.environment.name_any(), &spec.builder, &spec.imagepullsecret, spec.allow_access_to_external_network);
        short_hash(&json!([self.command, spec.keeparchive, self.cache, limits, pod]))
    }
}

impl Job<'_> {
    pub fn kind(&self) -> JobKind {
        match self {
            Self::Download { .. } | Self::Pull { .. } => JobKind::Download,
            Self::Build { .. } => JobKind::Build,
        }
    }

    /// Jobs with one input give the same archive. It is stored in status: a change here builds everything again.
    pub fn input(&self) -> String {
        short_hash(&match self {
            Self::Download { url, sha256, sub_path } if sub_path.is_empty() => json!(["download", url, sha256]),
            Self::Download { url, sha256, sub_path } => json!(["download", url, sha256, sub_path]),
            Self::Pull { archive, image, .. } => json!(["pull", image.to_string(), clean_sub_path(&archive.sub_path)]),
            Self::Build { source, recipe: Recipe { command, environment, .. } } => {
                json!(["build", source, command, environment.spec.builder.image, environment.spec.keeparchive])
            }
        })
    }

    /// The input, and all else that could turn a failure into a success: more memory, say, or a higher limit.
    pub fn setup(&self, settings: &Settings) -> String {
        let circumstances = match self {
            Self::Download { .. } => json!(settings.network()),
            Self::Pull { archive, image, .. } => {
                json!([settings.network(), settings.is_insecure(&image.registry), archive.image_pull_secrets])
            }
            Self::Build { recipe: Recipe { environment, .. }, .. } => {
                json!([environment.spec.builder, environment.spec.imagepullsecret, settings.build_seconds])
            }
        };
        short_hash(&json!([self.input(), settings.limits(), circumstances]))
    }

    pub fn pod_name(&self, package: &Package, attempt: u64) -> String {
        pod_name(package, self.kind(), &self.input(), attempt)
    }
}

/// The name of the spare that follows a build.
pub fn spare_name(package: &Package, attempt: u64) -> String {
    pod_name(package, JobKind::Build, "spare", attempt)
}

/// Fits a host name, whatever the Package is called.
fn pod_name(package: &Package, kind: JobKind, input: &str, attempt: u64) -> String {
    let name = package.name_any().replace('.', "-");
    let unique = short_hash(&json!([package.uid(), input, attempt]));
    format!("{}-{}-{}", fissile_controller::head(&name, 40).trim_end_matches('-'), kind.name(), &unique[..10])
}

/// Why an attempt failed. It becomes the reason of `Ready`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
pub enum Reason {
    ChecksumMismatch,
    ArchiveRefused,
    BuildFailed,
    BuildTimedOut,
    DownloadFailed,
    PullRefused,
    StoreUnavailable,
    /// The store answers the operator, but not the pod.
    NetworkBlocked,
    ArchiveMissing,
    PodRefused,
    PodCannotStart,
    Interrupted,
}

impl Reason {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn named(name: &str) -> Self {
        name.parse().unwrap_or(Self::Interrupted)
    }

    /// The longest pause before another attempt, or `None` if the same attempt would fail the same way.
    pub fn longest_pause_seconds(self) -> Option<u64> {
        match self {
            Self::ChecksumMismatch | Self::ArchiveRefused | Self::BuildFailed | Self::BuildTimedOut => None,
            // These are found without running a pod.
            Self::StoreUnavailable | Self::ArchiveMissing | Self::PodRefused => Some(30),
            // Someone who has just mended a Secret is waiting.
            Self::PullRefused => Some(60),
            Self::DownloadFailed | Self::NetworkBlocked | Self::PodCannotStart | Self::Interrupted => Some(300),
        }
    }

    pub fn because(self, message: impl ToString) -> JobFailure {
        JobFailure { reason: self, message: fissile_controller::head(&message.to_string(), 2048).to_owned() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct JobFailure {
    pub reason: Reason,
    pub message: String,
}

impl From<TaskFailure> for JobFailure {
    fn from(failure: TaskFailure) -> Self {
        let reason = match failure.cause {
            Cause::Checksum => Reason::ChecksumMismatch,
            Cause::Archive => Reason::ArchiveRefused,
            Cause::Download => Reason::DownloadFailed,
            Cause::PullRefused => Reason::PullRefused,
            Cause::Command => Reason::BuildFailed,
            Cause::Deadline => Reason::BuildTimedOut,
            Cause::StoreUnreachable => Reason::NetworkBlocked,
            Cause::Platform => Reason::Interrupted,
        };
        reason.because(failure.message)
    }
}
