//! Keeps a ControllerRevision for each release in a Function's history.

use fissile_controller::{Key, controlled_by, explain, managed_metadata};
use fissile_crds::{
    Function, conditions,
    history::{Release, with_release},
    labels,
};
use k8s_openapi::{api::apps::v1::ControllerRevision, apimachinery::pkg::runtime::RawExtension, jiff::Timestamp};
use kube::{ResourceExt, api::DeleteParams};

use super::Controllers;
use crate::candidate::Candidate;

impl Controllers {
    /// Writes the record first, so that a history names none that does not exist.
    pub(super) async fn record_release(
        &self,
        function: &Function,
        candidate: Option<&Candidate>,
        history: &mut Vec<Release>,
    ) -> anyhow::Result<()> {
        let is_news =
            |candidate: &&Candidate| history.last().is_none_or(|last| last.record != candidate.release.record);
        let Some(candidate) = candidate.filter(is_news) else { return Ok(()) };
        let loaded_at = Some(conditions::time(Timestamp::now()));
        let longer = with_release(history, Release { loaded_at, ..candidate.release.clone() });

        let key = Key::of(function).sibling(&candidate.release.record);
        let mut metadata = managed_metadata(&key, Some(controlled_by(function)));
        metadata.labels.get_or_insert_default().insert(labels::OF_FUNCTION_NAME.into(), function.name_any());
        let record = ControllerRevision {
            metadata,
            data: Some(RawExtension(serde_json::to_value(candidate.record()?)?)),
            revision: longer.last().map_or(0, |release| release.number.cast_signed()),
        };
        let cluster = &self.context.cluster;
        match cluster.create(&record).await {
            Err(kube::Error::Api(status)) if status.is_already_exists() => {}
            Err(_) if self.context.caches.namespace(&key.namespace).terminating => return Ok(()),
            Err(error) => {
                let note = format!("this release cannot be fallen back on or rolled back to: {}", explain(&error));
                cluster.events.warning(function, "ReleaseNotRecorded", &note);
                return Err(error.into());
            }
            Ok(()) => {}
        }
        *history = longer;
        Ok(())
    }

    /// Deletes the records that the function's history named, and that `history` no longer does.
    pub(super) async fn delete_former_records(&self, function: &Function, history: &[Release]) -> kube::Result<()> {
        let api = self.context.cluster.api::<ControllerRevision>(&function.namespace().unwrap_or_default());
        for former in function.history().iter().filter(|former| history.iter().all(|kept| kept.record != former.record))
        {
            match api.delete(&former.record, &DeleteParams::background()).await {
                Err(kube::Error::Api(status)) if status.is_not_found() => {}
                deleted => deleted.map(drop)?,
            }
        }
        Ok(())
    }
}
