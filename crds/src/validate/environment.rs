use kube::ResourceExt;

use super::{Problem, Report, Validate, unserved};
use crate::Environment;

impl Validate for Environment {
    fn validate(&self) -> Vec<Problem> {
        let (spec, mut report) = (&self.spec, Report::on(&self.metadata));
        report.own_name();
        report.pod_annotations(self.annotations());
        report.within("spec.version", spec.version, 1..=3);
        report.not_negative("spec.poolsize", spec.poolsize);
        report.not_negative("spec.terminationGracePeriod", spec.termination_grace_period.unwrap_or_default());
        report.one_of(
            "spec.allowedFunctionsPerContainer",
            &spec.allowed_functions_per_container,
            &["single", "infinite"],
        );
        if self.is_infinite() && spec.version == 1 {
            let message = "a version 1 runtime loads one function; write single, or use version 2 or 3";
            report.add("spec.allowedFunctionsPerContainer", message);
        }
        report.optional_object_name("spec.imagepullsecret", &spec.imagepullsecret);
        report.resources("spec.resources", &spec.resources);

        let (runtime, builder) = (&spec.runtime, &spec.builder);
        if runtime.image.trim().is_empty() {
            report.add("spec.runtime.image", "it is empty; name the runtime's image");
        }
        report.within("spec.runtime.loadendpointport", runtime.loadendpointport, 0..=65535);
        report.within("spec.runtime.functionendpointport", runtime.functionendpointport, 0..=65535);
        report.plain_path("spec.runtime.loadendpointpath", self.load_path());
        runtime.container.iter().for_each(|container| report.container("spec.runtime.container", container));
        runtime.podspec.iter().for_each(|pod| report.function_pod("spec.runtime.podspec", pod));
        builder.container.iter().for_each(|container| report.container("spec.builder.container", container));
        builder.podspec.iter().for_each(|pod| report.pod("spec.builder.podspec", pod));
        report.problems
    }

    fn unsupported(&self) -> Vec<Problem> {
        let is_ignored = self.spec.version == 1 && !self.spec.builder.image.is_empty();
        unserved([("spec.builder", is_ignored, "version 1 has no builds; use version 2 or 3")])
    }
}

impl Report<'_> {
    /// A path that is sent in a request line as it is.
    pub(super) fn plain_path(&mut self, field: &str, path: &str) {
        if !path.starts_with('/') || !path.chars().all(|c| c.is_ascii_graphic() && !"#<>`".contains(c)) {
            self.add(
                field,
                format!("{path:?} is not a path; start it with a slash, and percent-encode special characters"),
            );
        }
    }
}
