//! The flags that choose an alias or a version of a function.

use anyhow::{Context, Result, ensure};
use clap::Args;
use fissile_crds::{FunctionReference, FunctionVersion};

use super::alias;
use crate::session::Session;

/// On the commands of triggers.
#[derive(Args)]
pub struct TriggerPin {
    /// Call this alias of the function; an empty value calls the function itself again
    #[arg(long, value_name = "ALIAS", conflicts_with = "function_version")]
    function_alias: Option<String>,
    /// Call this version of the function, such as cart-v2
    #[arg(long, value_name = "VERSION")]
    function_version: Option<String>,
}

impl TriggerPin {
    /// Naming the function again keeps its alias or version, so that no update sends callers to unreleased code.
    pub fn apply(&self, reference: &mut FunctionReference, function: Option<&str>) {
        if let Some(function) = function.filter(|name| *name != reference.name || reference.is_weighted()) {
            *reference = FunctionReference::named(function);
        }
        if self.function_alias.is_some() || self.function_version.is_some() {
            reference.alias = self.function_alias.clone().unwrap_or_default();
            reference.version = self.function_version.clone().unwrap_or_default();
        }
    }
}

/// On the commands that call or inspect a function.
#[derive(Args)]
pub struct Pin {
    /// This alias of the function
    #[arg(long, conflicts_with = "version")]
    alias: Option<String>,
    /// This version of the function, such as cart-v2
    #[arg(long)]
    version: Option<String>,
}

impl Pin {
    pub fn reference(&self, function: &str) -> FunctionReference {
        let (alias, version) = (self.alias.clone().unwrap_or_default(), self.version.clone().unwrap_or_default());
        FunctionReference { alias, version, ..FunctionReference::named(function) }
    }

    /// An alias means its primary version.
    pub async fn version(&self, session: &Session, function: &str) -> Result<Option<FunctionVersion>> {
        version_of(session, &self.reference(function)).await
    }
}

/// `None` if the reference means the function's own spec.
pub async fn version_of(session: &Session, reference: &FunctionReference) -> Result<Option<FunctionVersion>> {
    let name = match (reference.alias.as_str(), reference.version.as_str()) {
        ("", "") => return Ok(None),
        ("", version) => version.to_owned(),
        (name, _) => {
            let alias = alias::resolved(session, &reference.name, name).await?;
            alias.served().with_context(|| format!("alias '{name}' leads to no version yet"))?.primary
        }
    };
    let version: FunctionVersion = session.cluster().await?.get_as(&session.namespace, &name).await?;
    ensure!(version.spec.function_name == reference.name, "{name} is not a version of function '{}'", reference.name);
    Ok(Some(version))
}
