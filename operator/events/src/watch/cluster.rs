//! Lists and watches on the API server, as the watcher's identity and never as the operator's.

use std::time::Duration;

use fissile_context::Context;
use fissile_controller::{discovery, explain};
use fissile_crds::{KubernetesWatchTrigger, Verdict, labels};
use futures::{StreamExt, stream, stream::BoxStream};
use http::HeaderValue;
use kube::{
    Client, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams, WatchEvent, WatchParams},
    core::{Request, TypeMeta, metadata::ListMeta},
};
use serde::Deserialize;
use serde_json::Value;

use super::{
    Fault, Objects, Page,
    change::{Change, Step, Verb},
};
use crate::within_deadline;

const SERVICE_ACCOUNT: &str = "fissile-watcher";
/// A ClusterRole with this label adds its kinds to those that can be watched.
const GRANT_LABEL: &str = "fission.io/aggregate-to-watcher";
const PAGE_SIZE: u32 = 50;
/// The API server sends a bookmark every minute, and ends a watch within five.
const LONGEST_SILENCE: Duration = Duration::from_secs(310);

/// The objects that one trigger watches.
pub struct Selection {
    client: Client,
    identity: HeaderValue,
    kind: ApiResource,
    request: Request,
    selector: String,
    trigger_uid: String,
}

impl Selection {
    pub async fn find(context: &Context, trigger: &KubernetesWatchTrigger) -> Result<Self, Verdict> {
        let (client, name) = (context.cluster.client.clone(), &trigger.spec.r#type);
        let found = within_deadline(discovery::resolve(&client, name)).await.map_err(|error| unreachable(&error))?;
        let kind = found.ok_or_else(|| {
            let remedy = "write a kind, plural or plural.group that `kubectl api-resources` lists, or install its CRD";
            Verdict::no("UnknownKind", format!("spec.type: the cluster has no kind {name:?}; {remedy}"))
        })?;
        let refusal = match &kind.resource {
            resource if resource.group.is_empty() && resource.plural == "secrets" => Some("Secrets are never watched"),
            _ if !kind.namespaced => Some("only namespaced kinds can be watched"),
            _ if !kind.watchable => Some("the API server cannot list and watch this kind"),
            _ => None,
        };
        if let Some(refusal) = refusal {
            return Err(Verdict::no("KindRefused", format!("spec.type: {refusal}; choose another kind than {name:?}")));
        }

        let identity = format!("system:serviceaccount:{}:{SERVICE_ACCOUNT}", context.settings.namespace);
        // What Fissile creates is left out: a trigger would otherwise be woken by its own function's pods.
        let not_ours = format!("{}!={}", labels::MANAGED_BY, labels::FISSILE);
        Ok(Self {
            client,
            identity: identity
                .try_into()
                .map_err(|_| Verdict::no("WatchStartFailed", "POD_NAMESPACE is not a name"))?,
            request: Request::new(DynamicObject::url_path(&kind.resource, trigger.namespace().as_deref())),
            kind: kind.resource,
            selector: format!("{not_ours},{}", trigger.label_selector()).trim_end_matches(',').into(),
            trigger_uid: trigger.uid().unwrap_or_default(),
        })
    }

    pub fn types(&self) -> TypeMeta {
        TypeMeta { api_version: self.kind.api_version.clone(), kind: self.kind.kind.clone() }
    }

    /// Tells this selection from any other.
    pub fn scope(&self) -> String {
        format!("{} {}", self.resource(), self.selector)
    }

    fn resource(&self) -> String {
        format!("{}.{}", self.kind.plural, self.kind.group).trim_end_matches('.').into()
    }

    fn as_watcher(
        &self,
        request: Result<http::Request<Vec<u8>>, kube::core::request::Error>,
    ) -> Result<http::Request<Vec<u8>>, Fault> {
        let mut request = request.map_err(|error| self.fault(kube::Error::BuildRequest(error)))?;
        request.headers_mut().insert("impersonate-user", self.identity.clone());
        Ok(request)
    }

    /// What Fissile writes but cannot label: the trigger's own status, and Events.
    fn is_echo(&self, object: &Value) -> bool {
        let reporter = [&object["reportingComponent"], &object["reportingController"]];
        object["metadata"]["uid"] == *self.trigger_uid || reporter.iter().any(|name| *name == labels::FISSILE)
    }

    fn step(&self, event: WatchEvent<Value>) -> Result<Step, Fault> {
        let change = match event {
            WatchEvent::Added(object) => Change::new(Verb::Added, object),
            WatchEvent::Modified(object) => Change::new(Verb::Modified, object),
            WatchEvent::Deleted(object) => Change::new(Verb::Deleted, object),
            WatchEvent::Bookmark(bookmark) => return Ok(Step::Reached(bookmark.metadata.resource_version)),
            WatchEvent::Error(status) => return Err(self.fault(kube::Error::Api(status))),
        };
        Ok(if self.is_echo(&change.object) { Step::Reached(change.version) } else { Step::watched(change) })
    }

    fn fault(&self, error: kube::Error) -> Fault {
        match &error {
            kube::Error::Api(status) if status.code == 410 => Fault::Expired,
            kube::Error::Api(status) if status.code == 403 => Fault::Unusable(Verdict::no(
                "KindNotGranted",
                format!(
                    "{} cannot be watched yet: an administrator must create a ClusterRole with the label \
                     {GRANT_LABEL}=true that grants list and watch on them ({})",
                    self.resource(),
                    status.message,
                ),
            )),
            _ => Fault::Unusable(unreachable(&error)),
        }
    }
}

fn unreachable(error: &kube::Error) -> Verdict {
    Verdict::no(
        "WatchStartFailed",
        format!("the API server did not serve the watch, which is retried: {}", explain(error)),
    )
}

impl Objects for Selection {
    async fn list(&self, page: Option<String>) -> Result<Page, Fault> {
        #[derive(Deserialize)]
        struct List {
            metadata: ListMeta,
            items: Option<Vec<Value>>,
        }
        let params =
            ListParams { continue_token: page, ..ListParams::default().labels(&self.selector).limit(PAGE_SIZE) };
        let request = self.as_watcher(self.request.list(&params))?;
        let list: List = within_deadline(self.client.request(request)).await.map_err(|error| self.fault(error))?;
        Ok(Page {
            objects: list.items.into_iter().flatten().filter(|object| !self.is_echo(object)).collect(),
            version: list.metadata.resource_version.unwrap_or_default(),
            next: list.metadata.continue_.filter(|token| !token.is_empty()),
        })
    }

    async fn watch(&self, version: &str) -> Result<BoxStream<'_, Result<Step, Fault>>, Fault> {
        let request = self.as_watcher(self.request.watch(&WatchParams::default().labels(&self.selector), version))?;
        let events = within_deadline(self.client.request_events(request)).await.map_err(|error| self.fault(error))?;
        let steps = stream::unfold(events.boxed(), move |mut events| async move {
            match tokio::time::timeout(LONGEST_SILENCE, events.next()).await {
                Ok(Some(Ok(event))) => Some((self.step(event), events)),
                // A connection that broke is opened again without ado. If that fails too, status says so.
                Ok(None | Some(Err(kube::Error::ReadEvents(_)))) | Err(_) => None,
                Ok(Some(Err(error))) => Some((Err(self.fault(error)), events)),
            }
        });
        Ok(steps.boxed())
    }
}
