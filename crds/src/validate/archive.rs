//! Packages, and the archives in them and in Functions.

use super::{Problem, Report, Validate, unserved};
use crate::{Archive, LITERAL_LIMIT, Package, sha256_hex};

impl Validate for Package {
    fn validate(&self) -> Vec<Problem> {
        let mut report = Report::on(&self.metadata);
        report.own_namespace("spec.environment.namespace", &self.spec.environment.namespace);
        match self.environment_name() {
            Some(name) => report.short_name("spec.environment.name", name),
            None if matches!(self.origin(), Some(crate::Origin::Source(_))) => {
                report.add("spec.environment.name", "it is empty; name the Environment that builds the source");
            }
            None => {}
        }
        report.archive("spec.source", &self.spec.source);
        report.archive("spec.deployment", &self.spec.deployment);
        if self.spec.source.oci.is_some() {
            report.add("spec.source.oci", "an image cannot be built from; use a literal or a url");
        }
        report.problems
    }

    fn unsupported(&self) -> Vec<Problem> {
        let effect = "code is not loaded from images; use a literal or a url";
        unserved([("spec.deployment.oci", self.spec.deployment.oci.is_some(), effect)])
    }
}

impl Report<'_> {
    pub(super) fn archive(&mut self, field: &str, archive: &Archive) {
        self.one_of(&format!("{field}.type"), &archive.r#type, &["literal", "url", "oci"]);
        self.checksum(field, archive);
        if let Some(size) = archive.literal().map(<[u8]>::len).filter(|size| *size > LITERAL_LIMIT) {
            self.add(
                format!("{field}.literal"),
                format!("it holds {size} bytes, over the limit of 256 KiB ({LITERAL_LIMIT}); use a url, or upload it with `fissile package create`"),
            );
        }
        if !archive.url.is_empty() && !is_archive_url(&archive.url) {
            // The URL is not quoted: it may hold a password.
            self.add(
                format!("{field}.url"),
                "it is not a URL that can be downloaded; write http://HOST/... or https://HOST/...",
            );
        }
        if let Some(oci) = &archive.oci {
            if oci.image.is_empty() {
                self.add(format!("{field}.oci.image"), "it is empty; name the image");
            }
            if !oci.digest.is_empty() && !oci.digest.strip_prefix("sha256:").is_some_and(is_sha256) {
                self.add(format!("{field}.oci.digest"), "it is malformed; write sha256: and 64 hexadecimal digits");
            }
            if archive.literal().is_some() || !archive.url.is_empty() {
                self.add(format!("{field}.oci"), "it excludes url and literal; keep one of the three");
            }
        }
    }

    fn checksum(&mut self, field: &str, archive: &Archive) {
        self.one_of(&format!("{field}.checksum.type"), &archive.checksum.r#type, &["sha256"]);
        let Some(claimed) = archive.sha256() else { return };
        let actual = archive.literal().map(sha256_hex);
        let message = match actual {
            Some(actual) if actual == claimed => return,
            Some(actual) if is_sha256(&claimed) => {
                format!(
                    "the checksum {claimed} does not match the literal, whose sha256 is {actual}; correct one of them"
                )
            }
            Some(actual) => format!("the checksum is not 64 hexadecimal digits; the literal's sha256 is {actual}"),
            None if is_sha256(&claimed) => return,
            None => "the checksum is malformed; write the 64 hexadecimal digits that sha256sum prints".into(),
        };
        self.add(format!("{field}.checksum.sum"), message);
    }
}

fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// `archive://` comes from a spec directory. It is admitted, and status says that it needs `spec apply`.
/// `store://` names an archive that the command line uploaded.
fn is_archive_url(url: &str) -> bool {
    url.split_once("://").is_some_and(|(scheme, rest)| {
        ["http", "https", "archive", "store"].iter().any(|known| scheme.eq_ignore_ascii_case(known))
            && !rest.is_empty()
            && !rest.contains(char::is_control)
    })
}
