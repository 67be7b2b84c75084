//! A canary over an alias. It keeps its weight in the alias's status, and so writes no spec that Git may own.

use fissile_crds::{
    AliasCanary, CanaryConfig, FunctionAlias, FunctionAliasStatus, Object, Verdict,
    conditions::{self, RESOLVED},
    reasons::{self, InProgress},
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::ResourceExt;

/// What this canary has written, unless the alias has been edited since.
pub(super) fn own_move<'a>(canary: &CanaryConfig, alias: &'a FunctionAlias) -> Option<&'a AliasCanary> {
    alias.canary().filter(|moved| moved.is_of(canary))
}

/// The new version's share in percent, which is 100 only once it really has all calls.
pub(super) fn weight(canary: &CanaryConfig, alias: &FunctionAlias) -> Result<i32, Verdict> {
    let (old, new) = (&canary.spec.oldfunction, &canary.spec.newfunction);
    let has_all_calls = |version| alias.served().is_some_and(|served| served.share_of(version) == 100);
    let resolved = conditions::find(alias.conditions(), RESOLVED);
    let is_at_rest =
        resolved.is_some_and(|it| it.status == "True" && it.observed_generation == alias.metadata.generation);
    match own_move(canary, alias) {
        Some(own) => Ok(own.weight.min(if has_all_calls(new) { 100 } else { 99 })),
        None if is_at_rest && has_all_calls(new) => Ok(100),
        None if is_at_rest && has_all_calls(old) => Ok(0),
        None => {
            let message =
                format!("FunctionAlias {} must lead to {old} alone; move it, or correct oldfunction", alias.name_any());
            Err(Verdict::no("AliasNotAtOldVersion", message))
        }
    }
}

/// The alias's account of the version that this canary has asked for, if that does not start.
pub(super) fn trouble<'a>(canary: &CanaryConfig, alias: &'a FunctionAlias) -> Option<&'a Condition> {
    let is_awaited = alias.status.as_ref()?.pending_versions.contains_key(&own_move(canary, alias)?.new_version);
    conditions::find(alias.conditions(), RESOLVED)
        .filter(|resolved| is_awaited && reasons::of(resolved) != Some(InProgress::Loading))
}

pub(super) fn moved(canary: &CanaryConfig, alias: &FunctionAlias, weight: i32) -> FunctionAliasStatus {
    let own = AliasCanary {
        name: canary.name_any(),
        old_version: canary.spec.oldfunction.clone(),
        new_version: canary.spec.newfunction.clone(),
        weight,
        replaces: alias.edit_mark(),
    };
    FunctionAliasStatus { canary: Some(own), ..alias.status.clone().unwrap_or_default() }
}
