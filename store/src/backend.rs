//! Opens the volume or the bucket. Both are object stores with the same layout.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use fissile_wire::store::Sha256;
use object_store::{
    Certificate, ClientOptions, ObjectStore, RetryConfig, aws::AmazonS3Builder, local::LocalFileSystem,
    prefix::PrefixStore,
};

/// The version of the layout, and the folder that holds it.
pub const FORMAT: &str = "v1";

const VOLUME_PART_BYTES: usize = 512 << 10;
/// The least that S3 takes. Its 10,000 parts then hold 48 GiB.
const S3_PART_BYTES: usize = 5 << 20;

#[derive(clap::Args)]
#[group(id = "backend")]
pub struct Settings {
    /// Where archives are kept, unless a bucket is named.
    #[arg(long, env = "FISSILE_STORE_DIRECTORY", default_value = "/data")]
    directory: PathBuf,
    /// Keep archives in this S3 bucket. The usual AWS_* variables give the endpoint, region and credentials.
    #[arg(long, env = "FISSILE_STORE_S3_BUCKET", default_value = "")]
    s3_bucket: String,
    /// Nothing outside this folder of the bucket is read or written.
    #[arg(long, env = "FISSILE_STORE_S3_PREFIX", default_value = "fissile")]
    s3_prefix: String,
    /// PEM certificates to trust beside the public roots.
    #[arg(long, env = "FISSILE_STORE_S3_CA_FILE")]
    s3_ca_file: Option<PathBuf>,
    /// The cluster's own CA, which tells it from a cluster that was restored from its backup.
    #[arg(long, default_value = "/etc/fissile/cluster/ca.crt")]
    cluster_ca_file: PathBuf,
}

pub struct Backend {
    pub objects: Arc<dyn ObjectStore>,
    /// An upload is written in parts of this size, one at a time.
    pub part_bytes: usize,
    pub volume: Option<PathBuf>,
    /// Tells this install from others that share the bucket.
    pub install: String,
}

impl Settings {
    pub fn open(&self, install_ca: &[u8]) -> anyhow::Result<Backend> {
        if self.s3_bucket.is_empty() {
            open_volume(&self.directory)
                .with_context(|| format!("cannot keep archives in {}", self.directory.display()))
        } else {
            self.open_bucket(install_ca)
                .with_context(|| format!("cannot keep archives in the bucket {}", self.s3_bucket))
        }
    }

    fn open_bucket(&self, install_ca: &[u8]) -> anyhow::Result<Backend> {
        let mut authorities = Vec::new();
        for root in webpki_root_certs::TLS_SERVER_ROOT_CERTS {
            authorities.push(Certificate::from_der(root)?);
        }
        if let Some(file) = &self.s3_ca_file {
            let pem = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
            authorities.extend(Certificate::from_pem_bundle(&pem)?);
        }
        // The default deadline covers a whole body, which no large archive would meet.
        let options = ClientOptions::new().with_timeout_disabled().with_read_timeout(Duration::from_secs(50));
        let options = authorities.into_iter().fold(options, ClientOptions::with_root_certificate);
        // `from_env` would do this, but setting the options afterwards would undo part of it.
        let from_environment = std::env::vars_os().filter_map(|(name, value)| {
            let name = name.to_str().filter(|name| name.starts_with("AWS_"))?;
            Some((name.to_ascii_lowercase().parse().ok()?, value.into_string().ok()?))
        });
        let bucket = from_environment
            .fold(AmazonS3Builder::new().with_client_options(options), |bucket, (key, value)| {
                bucket.with_config(key, value)
            })
            .with_bucket_name(&self.s3_bucket)
            // Several S3 servers lack it, and one object is deleted at a time anyway.
            .with_disable_bulk_delete(true)
            .with_retry(RetryConfig {
                max_retries: 3,
                retry_timeout: Duration::from_secs(20),
                ..RetryConfig::default()
            })
            .build()?;
        let objects = Arc::new(PrefixStore::new(bucket, self.s3_prefix.as_str()));
        let cluster_ca = fs::read(&self.cluster_ca_file).unwrap_or_default();
        let install = Sha256::of(&[install_ca, &cluster_ca].concat()).as_str()[..16].to_owned();
        Ok(Backend { objects, part_bytes: S3_PART_BYTES, volume: None, install })
    }
}

fn open_volume(directory: &Path) -> anyhow::Result<Backend> {
    let ours = directory.join(FORMAT);
    fs::create_dir_all(&ours)?;
    // An upload is written as DIGEST#N and renamed. What is left under such a name is from a store that was killed.
    for found in walkdir::WalkDir::new(ours) {
        let found = found?;
        if found.file_type().is_file() && found.file_name().as_encoded_bytes().contains(&b'#') {
            tracing::info!(path = %found.path().display(), "removing an unfinished upload");
            fs::remove_file(found.path())?;
        }
    }
    let objects = Arc::new(LocalFileSystem::new_with_prefix(directory)?.with_fsync(true));
    Ok(Backend { objects, part_bytes: VOLUME_PART_BYTES, volume: Some(directory.to_owned()), install: "volume".into() })
}
