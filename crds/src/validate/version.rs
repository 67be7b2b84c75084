//! Versions and aliases.

use kube::ResourceExt;

use super::names::is_label_value;
use super::{NAME_LIMIT, Problem, Report, Validate};
use crate::{
    Code, DIGEST_PREFIX, Environment, Executor, FunctionAlias, FunctionVersion, LITERAL_LIMIT, function_of_version,
    version_name,
};

impl Validate for FunctionVersion {
    fn validate(&self) -> Vec<Problem> {
        let (spec, mut report) = (&self.spec, Report::on(&self.metadata));
        report.own_name();
        report.short_name("spec.functionName", &spec.function_name);
        let expected = version_name(&spec.function_name, spec.sequence);
        if spec.sequence < 1 {
            report.add("spec.sequence", "it is below 1; versions are counted from 1");
        } else if report.name != expected {
            report
                .add("metadata.name", format!("a version is named after its function and sequence; write {expected}"));
        }
        if !is_label_value(&spec.function_uid) {
            report.add("spec.functionUID", "it is not a UID; copy the Function's metadata.uid");
        }
        report.digest("spec.packageDigest", &spec.package_digest);

        let function = self.function();
        report.nested("spec.snapshot", function.validate());
        if spec.pinned.is_some() && function.executor() != Executor::Container {
            let mut current = Environment::default();
            current.metadata.name = function.environment_name().map(str::to_owned);
            current.metadata.namespace = self.namespace();
            report.nested("spec.pinned.environmentSpec", spec.environment(&current).validate());
            report.pinned_code(spec.code(), &spec.package_digest);
        }
        report.problems
    }

    fn unsupported(&self) -> Vec<Problem> {
        Vec::new()
    }
}

impl Validate for FunctionAlias {
    fn validate(&self) -> Vec<Problem> {
        let (spec, mut report) = (&self.spec, Report::on(&self.metadata));
        let function = &spec.function_name;
        report.short_name("spec.functionName", function);
        if function_of_version(self.alias_name()) == Some(function) {
            report.add("metadata.name", "it looks like the name of a version; choose a name such as prod");
        }
        match (spec.version.is_empty(), spec.package_digest.is_empty()) {
            (false, true) => report.version_of("spec.version", &spec.version, function),
            (true, false) => report.digest("spec.packageDigest", &spec.package_digest),
            _ => report.add("spec.version", "give exactly one of version and packageDigest"),
        }
        if !spec.secondary_version.is_empty() {
            report.version_of("spec.secondaryVersion", &spec.secondary_version, function);
            if spec.secondary_version == spec.version {
                report.add("spec.secondaryVersion", "it is the same as version; name another, or remove it");
            }
        }
        if let Some(weight) = spec.weight {
            report.within("spec.weight", weight, 0..=100);
            if spec.secondary_version.is_empty() {
                report.add("spec.weight", "no version would get the other calls; set secondaryVersion");
            }
        }
        report.problems
    }

    fn unsupported(&self) -> Vec<Problem> {
        Vec::new()
    }
}

impl Report<'_> {
    pub(super) fn version_of(&mut self, field: &str, version: &str, function: &str) {
        if function_of_version(version) != Some(function) || version.len() > NAME_LIMIT {
            let example = version_name(function, 1);
            self.add(
                field,
                format!("{version:?} is not a version of {function}; write its whole name, as in {example}"),
            );
        }
    }

    fn digest(&mut self, field: &str, digest: &str) {
        let is_hex = |sum: &str| sum.len() == 64 && sum.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        if !digest.strip_prefix(DIGEST_PREFIX).is_some_and(is_hex) {
            self.add(field, "it is not a digest; write sha256: and 64 hexadecimal digits in lower case");
        }
    }

    fn pinned_code(&mut self, code: Option<Code<'_>>, digest: &str) {
        match code {
            None => self.add("spec.pinned", "it has no code; make versions with `fissile fn publish`"),
            Some(Code::Literal(bytes)) if bytes.len() > LITERAL_LIMIT => {
                self.add("spec.pinned.literal", format!("it is over the limit of {} KiB", LITERAL_LIMIT >> 10));
            }
            Some(code) if digest.strip_prefix(DIGEST_PREFIX) != Some(&code.sha256()) => {
                self.add("spec.packageDigest", "it is not the checksum of the pinned code");
            }
            Some(_) => {}
        }
    }

    /// Takes over the problems of an object whose spec stands at `field`.
    fn nested(&mut self, field: &str, problems: Vec<Problem>) {
        for problem in problems {
            let inner = problem.field.strip_prefix("spec.").unwrap_or(&problem.field);
            self.add(format!("{field}.{inner}"), problem.message);
        }
    }
}
