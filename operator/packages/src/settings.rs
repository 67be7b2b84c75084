//! The limits on archives and builds, and how downloads reach the world.

use fissile_wire::{
    job::{Limits, Network},
    store::DEFAULT_MAX_ARCHIVE_BYTES,
};

#[derive(Clone, Debug, clap::Args)]
#[group(id = "packages")]
pub struct Settings {
    /// The largest archive that is downloaded or built. Give the store the same value.
    #[arg(long, env = "FISSILE_MAX_ARCHIVE_BYTES", default_value_t = DEFAULT_MAX_ARCHIVE_BYTES)]
    pub max_archive_bytes: u64,
    /// The most that an archive or an image may unpack to.
    #[arg(long, env = "FISSILE_MAX_UNPACKED_BYTES", default_value_t = fissile_unpack::Limits::default().unpacked_bytes)]
    pub max_unpacked_bytes: u64,
    /// The most entries that an archive, an image or a build cache may hold.
    #[arg(long, env = "FISSILE_MAX_ARCHIVE_ENTRIES", default_value_t = fissile_unpack::Limits::default().entries)]
    pub max_archive_entries: u64,
    /// How long a build command may run.
    #[arg(long, env = "FISSILE_BUILD_SECONDS", default_value_t = 1800, value_parser = clap::value_parser!(u32).range(1..))]
    pub build_seconds: u32,
    /// The most that a Package's build cache may hold. With 0, builds get none.
    #[arg(long, env = "FISSILE_MAX_BUILD_CACHE_BYTES", default_value_t = 1 << 30)]
    pub max_build_cache_bytes: u64,
    /// How many builds run at once in the cluster, and how many downloads beside them.
    #[arg(long, env = "FISSILE_MAX_BUILDS", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    pub max_builds: u16,
    /// The proxy for downloads, as a URL. It shows in the spec of download pods.
    #[arg(long, env = "FISSILE_DOWNLOAD_PROXY", default_value = "")]
    pub download_proxy: String,
    /// Hosts, domains and address ranges that are reached without the proxy, separated by commas.
    #[arg(long, env = "FISSILE_DOWNLOAD_NO_PROXY", default_value = "")]
    pub download_no_proxy: String,
    /// PEM certificates that downloads trust beside the public roots.
    #[arg(long, env = "FISSILE_DOWNLOAD_CA", default_value = "", hide_env_values = true)]
    pub download_ca: String,
    /// Registries that are pulled from over plain HTTP, as images name them, separated by commas.
    #[arg(long, env = "FISSILE_INSECURE_REGISTRIES", value_delimiter = ',')]
    pub insecure_registries: Vec<String>,
    /// How long a server may send nothing before its download counts as failed.
    #[arg(long, env = "FISSILE_DOWNLOAD_STALL_SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    pub download_stall_seconds: u32,
    /// How long a download or a build is kept after the last Package has stopped referring to it.
    #[arg(long, env = "FISSILE_PRUNE_AFTER_SECONDS", default_value_t = 86_400, value_parser = clap::value_parser!(u32).range(1..))]
    pub prune_after_seconds: u32,
}

impl Settings {
    pub(crate) fn limits(&self) -> Limits {
        Limits {
            archive_bytes: self.max_archive_bytes,
            unpacked_bytes: self.max_unpacked_bytes,
            entries: self.max_archive_entries,
        }
    }

    pub fn network(&self) -> Network {
        Network {
            authorities: self.download_ca.clone(),
            proxy: Some(self.download_proxy.clone()).filter(|proxy| !proxy.is_empty()),
            no_proxy: self.download_no_proxy.clone(),
            stall_seconds: self.download_stall_seconds.into(),
        }
    }

    pub(crate) fn is_insecure(&self, registry: &str) -> bool {
        self.insecure_registries.iter().any(|listed| listed.trim().eq_ignore_ascii_case(registry))
    }

    /// A pod's whole life: the command, and a quarter of an hour for images and transfers.
    pub(crate) fn pod_seconds(&self) -> i64 {
        i64::from(self.build_seconds) + 900
    }

    #[cfg(test)]
    pub(crate) fn defaults() -> Self {
        use clap::{Args, FromArgMatches};
        Self::from_arg_matches(&Self::augment_args(clap::Command::new("test")).get_matches_from(["test"])).unwrap()
    }
}
