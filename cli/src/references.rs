//! Which other objects an object names.

use anyhow::Result;
use fissile_crds::{
    CanaryConfig, Destination, Function, FunctionAlias, FunctionReference, FunctionVersion, HttpTrigger, Kind,
    KubernetesWatchTrigger, MessageQueueTrigger, Package, TimeTrigger,
};
use serde_json::Value;

use crate::object::read;

pub struct Reference {
    pub kind: Kind,
    pub name: String,
    /// For messages. It is empty for the Package that the operator makes of a Function's inline code.
    pub field: &'static str,
}

impl Reference {
    fn new(kind: Kind, name: &str, field: &'static str) -> Self {
        Self { kind, name: name.to_owned(), field }
    }
}

pub fn of_document(kind: Kind, document: &Value) -> Result<Vec<Reference>> {
    let mut found = match kind {
        Kind::Environment => Vec::new(),
        Kind::Package => {
            let environment = read::<Package>(document)?.spec.environment;
            vec![Reference::new(Kind::Environment, &environment.name, "spec.environment.name")]
        }
        Kind::Function => {
            let function = read(document)?;
            of_function(&function).into_iter().chain(of_destinations(&function)).collect()
        }
        Kind::FunctionVersion => of_version(&read(document)?),
        Kind::FunctionAlias => of_owner(&read::<FunctionAlias>(document)?.spec.function_name),
        Kind::HttpTrigger | Kind::KubernetesWatchTrigger | Kind::TimeTrigger | Kind::MessageQueueTrigger => {
            of_trigger(&called_by(kind, document)?)
        }
        Kind::CanaryConfig => {
            vec![Reference::new(Kind::HttpTrigger, &read::<CanaryConfig>(document)?.spec.trigger, "spec.trigger")]
        }
    };
    found.retain(|reference| !reference.name.is_empty());
    Ok(found)
}

/// What a trigger calls. It is empty for any other kind.
pub fn called_by(kind: Kind, document: &Value) -> Result<FunctionReference> {
    Ok(match kind {
        Kind::HttpTrigger => read::<HttpTrigger>(document)?.spec.functionref,
        Kind::KubernetesWatchTrigger => read::<KubernetesWatchTrigger>(document)?.spec.functionref,
        Kind::TimeTrigger => read::<TimeTrigger>(document)?.spec.functionref,
        Kind::MessageQueueTrigger => read::<MessageQueueTrigger>(document)?.spec.functionref,
        Kind::Environment
        | Kind::Package
        | Kind::Function
        | Kind::FunctionVersion
        | Kind::FunctionAlias
        | Kind::CanaryConfig => FunctionReference::default(),
    })
}

fn of_function(function: &Function) -> Vec<Reference> {
    let spec = &function.spec;
    let package = match spec.package.packageref.name.as_str() {
        "" => Reference::new(Kind::Package, &function.package_name().unwrap_or_default(), ""),
        name => Reference::new(Kind::Package, name, "spec.package.packageref.name"),
    };
    vec![
        Reference::new(Kind::Environment, &spec.environment.name, "spec.environment.name"),
        Reference::new(Kind::Environment, &spec.environment_name, "spec.environmentName"),
        package,
    ]
}

fn of_destinations(function: &Function) -> Vec<Reference> {
    let Some(invocation) = &function.spec.invocation else { return Vec::new() };
    let destinations = [
        (&invocation.on_success, "spec.invocation.onSuccess.function.name"),
        (&invocation.on_failure, "spec.invocation.onFailure.function.name"),
    ];
    let reference = |(destination, field): (&Option<Destination>, _)| {
        Some(Reference::new(Kind::Function, &destination.as_ref()?.function.as_ref()?.name, field))
    };
    destinations.into_iter().filter_map(reference).collect()
}

fn of_version(version: &FunctionVersion) -> Vec<Reference> {
    let mut found = of_function(&version.function());
    found.retain(|reference| reference.kind != Kind::Package || version.spec.code().is_none());
    found.extend(of_owner(&version.spec.function_name));
    found
}

fn of_owner(function: &str) -> Vec<Reference> {
    vec![Reference::new(Kind::Function, function, "spec.functionName")]
}

fn of_trigger(function: &FunctionReference) -> Vec<Reference> {
    let mut found = vec![Reference::new(Kind::Function, &function.name, "spec.functionref.name")];
    let weighted = function.functionweights.keys();
    found.extend(weighted.map(|name| Reference::new(Kind::Function, name, "spec.functionref.functionweights")));
    found
}
