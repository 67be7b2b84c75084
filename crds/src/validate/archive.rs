//! Packages, and the archives in them and in Functions.

use super::{Problem, Report, Validate};
use crate::{Archive, BadImage, Content, LITERAL_LIMIT, Package, sha256_hex};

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
        Vec::new()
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
        let sub_path = format!("{field}.subPath");
        match archive.content() {
            _ if archive.sub_path.is_empty() => {}
            Some(Content::Url(url)) if !url.starts_with("archive://") => self.sub_path(&sub_path, &archive.sub_path),
            Some(Content::Oci(_)) => self.add(sub_path, "it is for a url; move it to oci.subPath"),
            _ => self.add(sub_path, "it is for an archive that is downloaded; pack only that folder"),
        }
        if let Some(oci) = &archive.oci {
            match oci.reference() {
                Ok(_) => {}
                Err(BadImage::Image(why)) => self.add(format!("{field}.oci.image"), why),
                Err(BadImage::Digest(why)) => self.add(format!("{field}.oci.digest"), why),
            }
            self.sub_path(&format!("{field}.oci.subPath"), &oci.sub_path);
            for (number, secret) in oci.image_pull_secrets.iter().enumerate() {
                self.object_name(&format!("{field}.oci.imagePullSecrets[{number}].name"), &secret.name);
            }
            if archive.sha256().is_some() {
                self.add(format!("{field}.checksum.sum"), "an image has none; give its digest in oci.digest");
            }
            if archive.literal().is_some() || !archive.url.is_empty() {
                self.add(format!("{field}.oci"), "it excludes url and literal; keep one of the three");
            }
        }
    }

    fn sub_path(&mut self, field: &str, path: &str) {
        let is_odd = |letter: char| letter == '\\' || letter.is_control();
        if path.starts_with('/') || path.len() > 1024 || path.contains(is_odd) || path.split('/').any(|it| it == "..") {
            self.add(field, "it is not a path inside the archive; write a relative one, with / and without ..");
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
