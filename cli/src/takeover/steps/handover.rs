//! Tells the operator which kinds are its to run.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use fissile_crds::Kind;
use fissile_crds::takeover::{HANDED_OVER, handed_over};
use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;

use crate::takeover::{Takeover, api};

const OPERATOR_LAG: Duration = Duration::from_secs(3);

pub async fn is_given(takeover: &Takeover<'_>, kind: Kind) -> Result<bool> {
    let namespace: Namespace = api::get(&takeover.cluster, None, &takeover.namespace).await?;
    Ok(handed_over(namespace.annotations()).any(|given| given == kind))
}

pub async fn give(takeover: &Takeover<'_>, kinds: &[Kind]) -> Result<()> {
    change(takeover, |given| given.extend(kinds)).await
}

/// Returns when the operator has had time to let go of them.
pub async fn take_back(takeover: &Takeover<'_>, kinds: &[Kind]) -> Result<()> {
    change(takeover, |given| given.retain(|kind| !kinds.contains(kind))).await?;
    tokio::time::sleep(OPERATOR_LAG).await;
    Ok(())
}

/// For when no operator runs beside Fission any more.
pub async fn erase(takeover: &Takeover<'_>) -> Result<()> {
    change(takeover, BTreeSet::clear).await
}

async fn change(takeover: &Takeover<'_>, change: impl FnOnce(&mut BTreeSet<Kind>)) -> Result<()> {
    let namespace: Namespace = api::get(&takeover.cluster, None, &takeover.namespace).await?;
    let mut given = handed_over(namespace.annotations()).collect();
    change(&mut given);
    let list = given.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(",");
    let annotate = |namespace: &mut Namespace| {
        namespace.annotations_mut().remove(HANDED_OVER);
        namespace.annotations_mut().extend((!list.is_empty()).then(|| (HANDED_OVER.into(), list)));
    };
    api::patch(&takeover.cluster, &namespace, annotate).await
}
