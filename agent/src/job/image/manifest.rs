//! The little that a pull needs of an image's manifest or index, in OCI's format or Docker's.

use fissile_wire::{
    job::{Cause, TaskFailure},
    store::Sha256,
};
use serde::Deserialize;

pub const MEDIA_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";

/// This node's, in Go's spelling.
pub const ARCHITECTURE: &str = match std::env::consts::ARCH.as_bytes() {
    b"x86_64" => "amd64",
    b"aarch64" => "arm64",
    _ => std::env::consts::ARCH,
};

/// An image has layers, and an index has manifests.
#[derive(Debug, Deserialize)]
pub struct Manifest {
    layers: Option<Vec<Descriptor>>,
    manifests: Option<Vec<Descriptor>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    #[serde(default)]
    pub media_type: String,
    pub size: u64,
    digest: String,
    platform: Option<Platform>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Platform {
    os: String,
    architecture: String,
}

impl Manifest {
    /// Which image of an index to take, or `None` if this is no index. A lone image serves any node: it is never run.
    pub fn variant_for(&self, architecture: &str) -> Result<Option<Sha256>, TaskFailure> {
        let Some(manifests) = &self.manifests else { return Ok(None) };
        // BuildKit lists its attestations as images of an unknown system.
        let images: Vec<_> = manifests.iter().filter(|image| image.platform() != "unknown/unknown").collect();
        let wanted = format!("linux/{architecture}");
        match (images.iter().find(|image| image.platform() == wanted), &images[..]) {
            (Some(image), _) | (None, [image]) => image.sha256().map(Some),
            _ => {
                let offered: Vec<_> = images.iter().map(|image| image.platform()).collect();
                Err(refused(format!("the image is not made for {wanted}, only for: {}", offered.join(", "))))
            }
        }
    }

    pub fn layers(&self) -> Result<&[Descriptor], TaskFailure> {
        let layers = self.layers.as_deref().filter(|layers| !layers.is_empty());
        layers.ok_or_else(|| refused("the image has no layers, or its manifest is of a kind that is not supported"))
    }
}

impl Descriptor {
    pub fn sha256(&self) -> Result<Sha256, TaskFailure> {
        let sha256 = self.digest.strip_prefix("sha256:").and_then(|digits| digits.parse().ok());
        sha256.ok_or_else(|| refused(format!("the image names the digest {:?}, which is no sha256", self.digest)))
    }

    fn platform(&self) -> String {
        self.platform.as_ref().map_or_else(|| "any".to_owned(), |it| format!("{}/{}", it.os, it.architecture))
    }
}

fn refused(message: impl ToString) -> TaskFailure {
    TaskFailure::new(Cause::Archive, message)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn choice(platforms: &[&str]) -> Result<Option<Sha256>, TaskFailure> {
        let image = |platform: &&str| {
            let (os, architecture) = platform.split_once('/').unwrap();
            let digest = format!("sha256:{}", Sha256::of(platform.as_bytes()));
            json!({"digest": digest, "size": 1, "platform": {"os": os, "architecture": architecture}})
        };
        let index = json!({"manifests": Vec::from_iter(platforms.iter().map(image))});
        serde_json::from_value::<Manifest>(index).unwrap().variant_for("arm64")
    }

    #[test]
    fn an_index_gives_this_nodes_image_or_its_only_one() {
        assert_eq!(choice(&["linux/amd64", "windows/arm64", "linux/arm64"]), Ok(Some(Sha256::of(b"linux/arm64"))));
        assert_eq!(choice(&["unknown/unknown", "linux/amd64"]), Ok(Some(Sha256::of(b"linux/amd64"))));
        let failure = choice(&["linux/amd64", "linux/s390x"]).unwrap_err();
        assert!(failure.message.ends_with("only for: linux/amd64, linux/s390x"), "{failure}");
    }
}
