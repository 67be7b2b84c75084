//! How far a takeover has come. It is kept in a ConfigMap, so that anybody can go on from any machine.

use anyhow::{Context, Result, anyhow};
use http::StatusCode;
use k8s_openapi::api::core::v1::ConfigMap;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::api;
use super::fission::Scope;
use crate::cluster::{Cluster, refused_with};

const NAME: &str = "fissile-takeover";
const KEY: &str = "progress.json";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    Starting,
    Started,
    Aborting,
    Finishing,
    Finished,
}

impl Phase {
    /// Where a takeover stands, and what can come next.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Starting => "the takeover has not started fully; run `fissile takeover start` again, or `abort`",
            Self::Started => "Fissile serves, and Fission stands by; run `fissile takeover finish`, or `abort`",
            Self::Aborting => "the takeover is being aborted; run `fissile takeover abort` again",
            Self::Finishing => "Fission is being removed, and cannot come back; run `fissile takeover finish` again",
            Self::Finished => "the takeover has finished, and Fission is gone",
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub phase: Phase,
    pub scope: Scope,
    /// Fission's Helm release.
    pub release: Option<String>,
    done: Vec<String>,
    /// Each run writes its own, so the next write of an earlier run that still lives is refused.
    run: String,
}

pub struct Progress<'a> {
    cluster: &'a Cluster,
    stored: ConfigMap,
    pub record: Record,
}

impl<'a> Progress<'a> {
    pub async fn read(cluster: &'a Cluster, namespace: &str) -> Result<Option<Self>> {
        let Some(stored) = api::find::<ConfigMap>(cluster, Some(namespace), NAME).await? else { return Ok(None) };
        let text = stored.data.as_ref().and_then(|data| data.get(KEY)).map_or("", String::as_str);
        let record = serde_json::from_str(text).with_context(|| format!("{} is damaged", api::title(&stored)))?;
        Ok(Some(Self { cluster, stored, record }))
    }

    pub async fn begin(cluster: &'a Cluster, namespace: &str, scope: Scope, release: Option<String>) -> Result<Self> {
        let record = Record { phase: Phase::Starting, scope, release, done: Vec::new(), run: String::new() };
        let data = Some([(KEY.into(), serde_json::to_string_pretty(&record)?)].into());
        let stored = ConfigMap { metadata: api::named(namespace, NAME), data, ..ConfigMap::default() };
        Ok(Self { cluster, stored: api::create(cluster, &stored).await?, record })
    }

    /// Sets the phase, and makes this run the one that may go on.
    pub async fn enter(&mut self, phase: Phase) -> Result<()> {
        (self.record.phase, self.record.run) = (phase, Uuid::new_v4().to_string());
        self.save().await
    }

    pub fn has_done(&self, step: &str) -> bool {
        self.record.done.iter().any(|done| done == step)
    }

    /// Does a step, unless an earlier run has.
    pub async fn once(&mut self, step: &str, work: impl Future<Output = Result<()>>) -> Result<()> {
        if self.has_done(step) {
            note!("{step}: done before");
            return Ok(());
        }
        self.always(step, work).await
    }

    /// Does a step whose result may have gone stale since an earlier run.
    pub async fn always(&mut self, step: &str, work: impl Future<Output = Result<()>>) -> Result<()> {
        note!("{step}");
        Box::pin(work).await.map_err(|error| anyhow!("{error:#}\nFor now, {}", self.record.phase.advice()))?;
        if !self.has_done(step) {
            self.record.done.push(step.to_owned());
        }
        self.save().await
    }

    pub async fn erase(self) -> Result<()> {
        api::delete(self.cluster, &self.stored).await
    }

    async fn save(&mut self) -> Result<()> {
        self.stored.data = Some([(KEY.into(), serde_json::to_string_pretty(&self.record)?)].into());
        self.stored = api::replace(self.cluster, &self.stored).await.map_err(|error| {
            match [StatusCode::CONFLICT, StatusCode::NOT_FOUND].iter().any(|status| refused_with(&error, *status)) {
                true => anyhow!("another `fissile takeover` has been run since this one began, so this one stops"),
                false => error,
            }
        })?;
        Ok(())
    }
}
