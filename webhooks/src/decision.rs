//! The outcome of a review, and its form on the wire.

use fissile_crds::Problem;
use kube::core::{
    DynamicObject, Status, TypeMeta,
    admission::{AdmissionResponse, AdmissionReview},
};

/// More would bury the first, and the API server drops what passes 4 KiB.
const SHOWN: usize = 12;

#[derive(Debug, Default, PartialEq)]
pub struct Decision {
    /// The request is admitted if there are none.
    pub denials: Vec<Problem>,
    pub warnings: Vec<String>,
    /// The author is at fault, and not the object.
    pub forbidden: bool,
}

impl Decision {
    pub fn is_allowed(&self) -> bool {
        self.denials.is_empty()
    }

    pub(crate) fn deny(&mut self, field: impl Into<String>, message: impl Into<String>) {
        self.denials.push(Problem::new(field, message));
    }

    pub(crate) fn warn(&mut self, field: impl Into<String>, message: impl Into<String>) {
        self.warnings.push(Problem::new(field, message).to_string());
    }

    /// The AdmissionReview that answers the request with this UID.
    pub fn to_review(&self, uid: &str) -> AdmissionReview<DynamicObject> {
        // A warning travels in an HTTP header.
        let warnings = abridged(self.warnings.iter().map(|warning| warning.replace(char::is_control, " ")));
        // The library has no other constructor that takes no request.
        let mut response = AdmissionResponse::invalid("");
        response.types = TypeMeta { api_version: "admission.k8s.io/v1".into(), kind: "AdmissionReview".into() };
        (response.uid, response.allowed, response.warnings) = (uid.to_owned(), self.is_allowed(), Some(warnings));
        response.result = if self.is_allowed() { Status::default() } else { self.denial() };
        response.into_review()
    }

    fn denial(&self) -> Status {
        let (code, reason) = if self.forbidden { (403, "Forbidden") } else { (400, "BadRequest") };
        let message = abridged(self.denials.iter().map(Problem::to_string)).join("\n");
        Status { code, reason: reason.into(), message, ..Status::default() }
    }
}

/// The first few, and a count of the rest.
pub(crate) fn abridged(items: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let hidden = items.len().saturating_sub(SHOWN);
    items.take(SHOWN).chain((hidden > 0).then(|| format!("and {hidden} more"))).collect()
}
