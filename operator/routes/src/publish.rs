//! Ingresses and HTTPRoutes. They live beside the router's Service, where no trigger can own them,
//! so each one queues its trigger, and is removed if that trigger no longer asks for it.

mod acceptance;
mod http_route;
mod objects;

use std::{sync::Arc, time::Duration};

use fissile_context::Context;
use fissile_controller::{Cache, FIELD_MANAGER, Key, Next, Queue, cache::Source, explain};
use fissile_crds::{HttpTrigger, Verdict, labels, routes::Route};
use kube::{
    Api, ResourceExt,
    api::{DynamicObject, ListParams, Patch, PatchParams},
};
use objects::{Provider, Publication, candidate_names, trigger_of};
use parking_lot::Mutex;
use tokio::time::sleep;

use crate::Settings;

/// Nothing that we watch tells us when a refusal or a missing API is over.
const RETRY: Duration = Duration::from_secs(15);

pub(crate) struct Publisher {
    context: Arc<Context>,
    queue: Queue,
    settings: Settings,
    ingresses: Cache<DynamicObject>,
    /// Watched only while the cluster has the kind.
    http_routes: Arc<Mutex<Option<Cache<DynamicObject>>>>,
    /// Triggers of one name in two namespaces must not both find that name free.
    naming: tokio::sync::Mutex<()>,
}

pub(crate) struct Reconciled {
    /// `None` if the trigger asks for nothing.
    pub published: Option<Verdict>,
    pub next: Next,
}

impl Publisher {
    pub fn start(context: Arc<Context>, queue: Queue, settings: Settings) -> Arc<Self> {
        let ingresses = follow(Source::of(api(&context, Provider::Ingress), labels::MANAGED_BY_FISSILE), queue.clone());
        let publisher = Arc::new(Self {
            context,
            queue,
            settings,
            ingresses,
            http_routes: Arc::default(),
            naming: Default::default(),
        });
        let sweeper = publisher.clone();
        // HTTPRoutes may have outlived their triggers while no operator ran.
        tokio::spawn(async move {
            while let Err(error) = sweeper.has_gateway_api().await {
                tracing::warn!(error = explain(&error), "cannot tell whether the cluster has the Gateway API");
                sleep(RETRY).await;
            }
        });
        publisher
    }

    /// Leaves the trigger with the one object that it asks for, if any. `served` is `None` for one that is gone or invalid.
    pub async fn reconcile(&self, key: &Key, served: Option<(&HttpTrigger, &Route)>) -> kube::Result<Reconciled> {
        let asked = served.and_then(|(trigger, route)| Publication::of(trigger, route, &self.settings.ingress_class));
        let (wanted, refusal) = match asked.transpose() {
            Ok(wanted) => (wanted, None),
            Err(why) => (None, Some(why)),
        };
        let mut existing = self.existing(key);
        let position =
            wanted.as_ref().and_then(|wanted| existing.iter().position(|(provider, _)| *provider == wanted.provider));
        let kept = position.map(|position| existing.remove(position).1);
        for (provider, object) in existing {
            let uid = object.uid().unwrap_or_default();
            self.context.cluster.delete_dynamic(&provider.kind(), &Key::of(&*object), &uid, None).await?;
        }
        let Some(wanted) = wanted else { return Ok(Reconciled { published: refusal, next: Next::OnChange }) };
        let published = match self.publish(key, &wanted, kept.as_deref()).await {
            Err(error @ kube::Error::Api(_)) => Verdict::no(
                "PublishRefused",
                format!("the cluster refused the {}: {}", wanted.provider.kind().kind, explain(&error)),
            ),
            other => other?,
        };
        Ok(Reconciled { next: (!published.holds).then_some(RETRY).into(), published: Some(published) })
    }

    async fn publish(&self, key: &Key, wanted: &Publication, kept: Option<&DynamicObject>) -> kube::Result<Verdict> {
        let (namespace, kind) = (&self.context.settings.namespace, wanted.provider.kind().kind);
        let done = |name: &str| Verdict::yes("Published", format!("through {kind} {namespace}/{name}"));
        if let Some(kept) = kept.filter(|kept| wanted.is_met_by(kept)) {
            let published = done(&kept.name_any());
            return Ok(match wanted.provider {
                Provider::Gateway => acceptance::of(kept, published),
                Provider::Ingress => published,
            });
        }
        if wanted.provider == Provider::Gateway && !self.has_gateway_api().await? {
            let message = "the cluster has no Gateway API (HTTPRoute in gateway.networking.k8s.io/v1); \
                           install it, or set spec.routeConfig.provider to ingress";
            return Ok(Verdict::no("GatewayApiMissing", message));
        }
        let _naming = self.naming.lock().await;
        let names = kept.map_or_else(|| candidate_names(key).to_vec(), |kept| vec![kept.name_any()]);
        for name in &names {
            // The cache lags, and holds only our own objects.
            let holder = api(&self.context, wanted.provider).get_opt(name).await?;
            if holder.as_ref().is_some_and(|holder| trigger_of(holder).as_ref() != Some(key)) {
                continue;
            }
            if !holder.is_some_and(|holder| wanted.is_met_by(&holder)) {
                let (params, object) = (PatchParams::apply(FIELD_MANAGER).force(), wanted.object(namespace, name));
                api(&self.context, wanted.provider).patch(name, &params, &Patch::Apply(object)).await?;
            }
            return Ok(done(name));
        }
        let message = format!(
            "{kind} {} in namespace {namespace} belongs to something else; rename the trigger",
            names.join(" and ")
        );
        Ok(Verdict::no("NameTaken", message))
    }

    fn existing(&self, key: &Key) -> Vec<(Provider, Arc<DynamicObject>)> {
        let (names, mut found) = (candidate_names(key), Vec::new());
        for (provider, cache) in
            [(Provider::Ingress, Some(self.ingresses.clone())), (Provider::Gateway, self.http_routes.lock().clone())]
        {
            let named = names.iter().filter_map(|name| cache.as_ref()?.find(&self.context.settings.namespace, name));
            found.extend(
                named.filter(|object| trigger_of(object).as_ref() == Some(key)).map(|object| (provider, object)),
            );
        }
        found
    }

    async fn has_gateway_api(&self) -> kube::Result<bool> {
        let api = api(&self.context, Provider::Gateway);
        match api.list_metadata(&ListParams::default().limit(1)).await {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(false),
            listed => {
                listed?;
                self.watch_http_routes(api);
                Ok(true)
            }
        }
    }

    fn watch_http_routes(&self, api: Api<DynamicObject>) {
        let mut watched = self.http_routes.lock();
        if watched.is_none() {
            let slot = self.http_routes.clone();
            let source = Source::while_installed(api, labels::MANAGED_BY_FISSILE, move || *slot.lock() = None);
            *watched = Some(follow(source, self.queue.clone()));
        }
    }
}

fn api(context: &Context, provider: Provider) -> Api<DynamicObject> {
    context.cluster.dynamic_api(&provider.kind(), &context.settings.namespace)
}

fn follow(source: Source, queue: Queue) -> Cache<DynamicObject> {
    let cache = Cache::follow(source, |mut object| {
        object.metadata.managed_fields = None;
        Some(object)
    });
    cache.on_change(move |change| {
        let versions = [change.old, change.new].into_iter().flatten();
        versions.filter_map(|object| trigger_of(object)).for_each(|key| queue.add(key));
    });
    cache
}
