//! The outcome of a review, and its form on the wire.

use fissile_crds::Problem;
use serde_json::{Value, json};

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
    pub fn to_review(&self, uid: &str) -> Value {
        // A warning travels in an HTTP header.
        let warnings = abridged(self.warnings.iter().map(|warning| warning.replace(char::is_control, " ")));
        let mut response = json!({ "uid": uid, "allowed": self.is_allowed(), "warnings": warnings });
        if !self.is_allowed() {
            let (code, reason) = if self.forbidden { (403, "Forbidden") } else { (400, "BadRequest") };
            let message = abridged(self.denials.iter().map(Problem::to_string)).join("\n");
            response["status"] = json!({ "code": code, "reason": reason, "message": message });
        }
        json!({ "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response })
    }
}

/// The first few, and a count of the rest.
pub(crate) fn abridged(items: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let hidden = items.len().saturating_sub(SHOWN);
    items.take(SHOWN).chain((hidden > 0).then(|| format!("and {hidden} more"))).collect()
}
