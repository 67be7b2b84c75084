//! Follows the objects of a kind.

use anyhow::{Result, anyhow};
use futures::{Stream, TryStreamExt};
use http::StatusCode;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event};

use super::{ApiError, Cluster};
use crate::kind::Kind;

/// A page of Packages that are all at the literal limit is held in memory.
const PAGE: u32 = 250;

impl Cluster {
    /// Lists, then watches, and after each failure tries again. It never ends.
    pub fn watch(&self, kind: Kind, namespace: &str) -> impl Stream<Item = Result<Event<DynamicObject>>> + use<> {
        let name = GroupVersionKind::gvk("fission.io", "v1", kind.name());
        let resource = ApiResource::from_gvk_with_plural(&name, kind.plural());
        let api = Api::namespaced_with(self.client.clone(), namespace, &resource);
        let (config, server) = (watcher::Config::default().page_size(PAGE), self.server.clone());
        watcher::watcher(api, config).default_backoff().map_err(move |error| explained(&server, error))
    }
}

fn explained(server: &str, error: watcher::Error) -> anyhow::Error {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(kube::Error::Api(refusal))
        | WatchStartFailed(kube::Error::Api(refusal))
        | WatchFailed(kube::Error::Api(refusal))
        | WatchError(refusal) => {
            let status = StatusCode::from_u16(refusal.code).unwrap_or(StatusCode::BAD_GATEWAY);
            ApiError::new(status, refusal.message).into()
        }
        other => anyhow!("cannot reach the cluster at {server}: {}", anyhow::Error::new(other).root_cause()),
    }
}
