//! The runtimes that Fissile ships, and where an install keeps their images.

use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::gateway;
use crate::session::Session;

const AGENT: &str = "fissile-agent";
/// As `make images` names it.
const LOCAL_AGENT_IMAGE: &str = "localhost/fissile-agent:dev";
/// For a command that only writes files, and so must not hang on a cluster that is away.
const OFFLINE_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Runtime {
    Python,
    #[value(alias = "nodejs")]
    Node,
    /// Any program that serves HTTP, with the builder for Go
    #[value(alias = "go")]
    Binary,
}

#[derive(Debug, PartialEq)]
pub struct Images {
    pub runtime: String,
    pub builder: String,
}

impl Runtime {
    pub fn name(self) -> &'static str {
        match self {
            Self::Python => "python",
            Self::Node => "node",
            Self::Binary => "binary",
        }
    }

    /// The images of the install that the session reaches.
    pub async fn images(self, session: &Session) -> Result<Images> {
        self.images_beside(&gateway::agent_image(session.cluster().await?).await?)
    }

    /// The same, or else those of a local build.
    pub async fn images_for_a_file(self, session: &Session) -> Result<Images> {
        let asked = tokio::time::timeout(OFFLINE_PATIENCE, self.images(session)).await;
        asked.context("the cluster does not answer").flatten().or_else(|error| {
            crate::output::aside(2, &format_args!("{error:#}"));
            note!("No install says where its images are, so these are the ones that 'make images' builds.");
            self.images_beside(LOCAL_AGENT_IMAGE)
        })
    }

    /// All images of a release share a registry and a tag.
    fn images_beside(self, agent_image: &str) -> Result<Images> {
        let name = agent_image.split_once('@').map_or(agent_image, |(name, _)| name);
        let parts = name.rsplit_once(AGENT).filter(|(_, tag)| tag.starts_with(':') && !tag.contains('/'));
        let (registry, tag) = parts.with_context(|| {
            format!("the install's images cannot be told from its agent's, {agent_image}; use --image and --builder")
        })?;
        let builder = if self == Self::Binary { "go" } else { self.name() };
        Ok(Images {
            runtime: format!("{registry}fissile-{}{tag}", self.name()),
            builder: format!("{registry}fissile-{builder}-builder{tag}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn images_take_the_agents_registry_and_tag_but_not_its_digest() {
        let images = Runtime::Binary.images_beside("r.example:5000/team/fissile-agent:v2@sha256:1f").unwrap();
        assert_eq!(images.runtime, "r.example:5000/team/fissile-binary:v2");
        assert_eq!(images.builder, "r.example:5000/team/fissile-go-builder:v2");
        for unknown in ["r.example/sidecar:v2", "r.example/fissile-agent@sha256:1f", "fissile-agent:5000/sidecar"] {
            assert!(Runtime::Node.images_beside(unknown).unwrap_err().to_string().contains("--image"), "{unknown}");
        }
    }
}
