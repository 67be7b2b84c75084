//! The name of an image, read as Docker and the kubelet read it.

use std::fmt;

use crate::OciArchive;
use crate::encoding::given;

const DOCKER_HUB: &str = "docker.io";
const MAX_NAME_BYTES: usize = 255;
const MAX_TAG_BYTES: usize = 128;

/// Each part is safe in a URL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageReference {
    /// A host, with or without a port.
    pub registry: String,
    pub repository: String,
    /// `latest` if the name has neither a tag nor a digest.
    pub tag: Option<String>,
    /// 64 hexadecimal digits, in lower case.
    pub sha256: Option<String>,
}

/// What is wrong with an [`OciArchive`], by field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadImage {
    #[error("{0}")]
    Image(&'static str),
    #[error("{0}")]
    Digest(&'static str),
}

impl OciArchive {
    /// `image` and `digest` together.
    pub fn reference(&self) -> Result<ImageReference, BadImage> {
        const MALFORMED: &str = "the digest is malformed; write sha256: and 64 hexadecimal digits";
        let image = given(&self.image).ok_or(BadImage::Image("it is empty; name the image"))?;
        let (name, attached) = image.split_once('@').map_or((image, None), |(name, digest)| (name, Some(digest)));
        let attached = attached.map(|digest| sha256_of(digest).ok_or(BadImage::Image(MALFORMED))).transpose()?;
        let own = given(&self.digest).map(|digest| sha256_of(digest).ok_or(BadImage::Digest(MALFORMED))).transpose()?;
        if attached.is_some() && own.is_some() && attached != own {
            return Err(BadImage::Digest("the image names another digest; keep one of the two"));
        }
        let sha256 = own.or(attached);

        let tagged = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
        let (name, tag) = tagged.map_or((name, None), |(name, tag)| (name, Some(tag)));
        let (registry, repository) = match name.split_once('/') {
            Some((host, rest)) if host.contains(['.', ':']) || host == "localhost" => (host, rest),
            _ => (DOCKER_HUB, name),
        };
        if !is_registry(registry) || !is_repository(repository) || !tag.is_none_or(is_tag) {
            return Err(BadImage::Image(
                "it is malformed; write HOST/REPOSITORY:TAG, in lower case and with no scheme",
            ));
        }
        let is_official = registry == DOCKER_HUB && !repository.contains('/');
        Ok(ImageReference {
            registry: registry.to_ascii_lowercase(),
            repository: if is_official { format!("library/{repository}") } else { repository.to_owned() },
            tag: tag.or(sha256.is_none().then_some("latest")).map(str::to_owned),
            sha256,
        })
    }
}

impl fmt::Display for ImageReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.registry, self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.sha256.iter().try_for_each(|sha256| write!(f, "@sha256:{sha256}"))
    }
}

fn sha256_of(digest: &str) -> Option<String> {
    let digits = digest.strip_prefix("sha256:")?;
    (digits.len() == 64 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| digits.to_ascii_lowercase())
}

fn is_registry(text: &str) -> bool {
    let with_port = text.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let host = with_port.map_or(text, |(host, _)| host);
    match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
        None => !host.is_empty() && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte)),
    }
}

fn is_repository(text: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    let is_part = |part: &str| {
        part.starts_with(is_plain)
            && part.ends_with(is_plain)
            && part.chars().all(|it| is_plain(it) || "._-".contains(it))
    };
    text.len() <= MAX_NAME_BYTES && text.split('/').all(is_part)
}

fn is_tag(text: &str) -> bool {
    (1..=MAX_TAG_BYTES).contains(&text.len())
        && !text.starts_with(['.', '-'])
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(image: &str, digest: &str) -> Result<String, BadImage> {
        let archive = OciArchive { image: image.into(), digest: digest.into(), ..OciArchive::default() };
        archive.reference().map(|reference| reference.to_string())
    }

    #[test]
    fn short_names_are_completed_as_docker_does() {
        for (short, whole) in [
            ("cart", "docker.io/library/cart:latest"),
            ("shop/cart:V1.2_b", "docker.io/shop/cart:V1.2_b"),
            ("localhost/cart", "localhost/cart:latest"),
            ("Registry.example:5000/a/b/cart", "registry.example:5000/a/b/cart:latest"),
            ("[2001:db8::7]:5000/cart:3", "[2001:db8::7]:5000/cart:3"),
        ] {
            assert_eq!(read(short, "").as_deref(), Ok(whole));
        }
    }

    #[test]
    fn a_digest_may_stand_in_either_field_but_not_differ() {
        let [one, other] = ["a", "b"].map(|digit| format!("sha256:{}", digit.repeat(64)));
        let pinned = format!("r.example/cart@{one}");
        for (image, digest) in [(pinned.as_str(), ""), ("r.example/cart", &one), (&pinned, &one)] {
            assert_eq!(read(image, digest).as_ref(), Ok(&pinned));
        }
        assert!(matches!(read(&pinned, &other), Err(BadImage::Digest(_))));
    }

    #[test]
    fn what_would_change_a_urls_meaning_is_refused() {
        for image in [
            "",
            "https://r.example/cart",
            "r.example/Cart",
            "r.example/../cart",
            "r.example/cart?x",
            "r.example/cart:",
            "r.example/cart:..",
            "r.example/cart:3 ",
            "me:hush@r.example/cart",
            "r.example:port/cart",
        ] {
            assert!(matches!(read(image, ""), Err(BadImage::Image(_))), "{image}");
        }
    }
}
