//! Answers admission's questions from the caches, and from the API server where a cache will not do.

use std::{sync::Arc, time::Duration};

use fissile_context::Context;
use fissile_controller::{discovery, explain};
use fissile_crds::{
    Environment, Function, FunctionAlias, FunctionVersion, HttpTrigger, MessageQueueTrigger, Package, labels,
    retention::VersionUser, routes::RouteTable,
};
use fissile_webhooks::{Lookup, LookupError, Referent, WatchedResource};
use k8s_openapi::api::{
    authentication::v1::UserInfo,
    authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec},
    core::v1::{ConfigMap, Secret, ServiceAccount},
};
use kube::{
    Api,
    api::{ApiResource, ListParams, PostParams},
};
use tokio::time::Instant;

/// A few of these fit in the time that the API server gives a webhook.
const DEADLINE: Duration = Duration::from_secs(2);
/// How far the caches may be behind a change, and an alias's status behind its spec.
const CACHE_LAG: Duration = Duration::from_secs(2);
const LOOK_INTERVAL: Duration = Duration::from_millis(50);
/// A router that a finished rollout has replaced runs on for five seconds.
const ROUTER_EXIT: Duration = Duration::from_secs(7);

pub struct LiveCluster {
    pub context: Arc<Context>,
    pub routes: fissile_routes::Index,
    pub is_caller_known: bool,
}

impl Lookup for LiveCluster {
    fn is_caller_known(&self) -> bool {
        self.is_caller_known
    }

    fn serves(&self, namespace: &str) -> bool {
        self.context.caches.served.contains(namespace)
    }

    fn namespace_label(&self, namespace: &str, key: &str) -> Option<String> {
        self.context.caches.namespace(namespace).labels.get(key).cloned()
    }

    fn namespace_annotation(&self, namespace: &str, key: &str) -> Option<String> {
        self.context.caches.namespace(namespace).annotations.get(key).cloned()
    }

    fn environment(&self, namespace: &str, name: &str) -> Option<Arc<Environment>> {
        self.context.caches.environments.find(namespace, name)
    }

    fn functions(&self, namespace: &str) -> Vec<Arc<Function>> {
        self.context.caches.functions.in_namespace(namespace)
    }

    fn queue_triggers(&self) -> Vec<Arc<MessageQueueTrigger>> {
        self.context.caches.queue_triggers.list()
    }

    fn is_terminating(&self, namespace: &str) -> bool {
        self.context.caches.namespace(namespace).terminating
    }

    async fn version_users(&self, namespace: &str, version: &str) -> Vec<VersionUser> {
        let deadline = Instant::now() + CACHE_LAG;
        loop {
            let all = self.context.caches.version_users.find(namespace, version).unwrap_or_default();
            let users: Vec<_> = all.iter().filter(|user| !user.is_former).cloned().collect();
            if users.is_empty() || Instant::now() >= deadline {
                return users;
            }
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
    }

    fn routes(&self) -> Arc<RouteTable<()>> {
        self.routes.table()
    }

    async fn exists(&self, kind: Referent, namespace: &str, name: &str) -> Result<bool, LookupError> {
        let Context { caches, cluster, .. } = &*self.context;
        let (is_cached, resource) = match kind {
            Referent::Environment => {
                (caches.environments.find(namespace, name).is_some(), ApiResource::erase::<Environment>(&()))
            }
            Referent::Package => (caches.packages.find(namespace, name).is_some(), ApiResource::erase::<Package>(&())),
            Referent::Function => {
                (caches.functions.find(namespace, name).is_some(), ApiResource::erase::<Function>(&()))
            }
            Referent::FunctionVersion => {
                (caches.versions.find(namespace, name).is_some(), ApiResource::erase::<FunctionVersion>(&()))
            }
            Referent::FunctionAlias => return self.has_alias(namespace, name).await,
            Referent::HttpTrigger => {
                (caches.http_triggers.find(namespace, name).is_some(), ApiResource::erase::<HttpTrigger>(&()))
            }
            Referent::Secret => (caches.secrets.find(namespace, name).is_some(), ApiResource::erase::<Secret>(&())),
            Referent::ConfigMap => {
                (caches.config_maps.find(namespace, name).is_some(), ApiResource::erase::<ConfigMap>(&()))
            }
        };
        Ok(is_cached || ask(cluster.dynamic_api(&resource, namespace).get_metadata_opt(name)).await?.is_some())
    }

    async fn is_account_allowed(&self, namespace: &str, name: &str) -> Result<bool, LookupError> {
        let Context { caches, cluster, .. } = &*self.context;
        let wanted = ListParams::default().labels(labels::FUNCTIONS_ALLOWED).fields(&format!("metadata.name={name}"));
        Ok(caches.service_accounts.find(namespace, name).is_some()
            || !ask(cluster.api::<ServiceAccount>(namespace).list_metadata(&wanted)).await?.items.is_empty())
    }

    async fn all_routers_check_auth(&self) -> bool {
        let mut outdated = self.context.routers.outdated.subscribe();
        tokio::time::timeout(ROUTER_EXIT, outdated.wait_for(|count| *count == 0)).await.is_ok()
    }

    async fn current_function(&self, namespace: &str, name: &str) -> Result<Option<Function>, LookupError> {
        ask(self.context.cluster.api::<Function>(namespace).get_opt(name)).await
    }

    async fn watched_resource(&self, text: &str) -> Result<Option<WatchedResource>, LookupError> {
        let kind = ask(discovery::resolve(&self.context.cluster.client, text)).await?;
        Ok(kind.map(|kind| WatchedResource { group: kind.resource.group, plural: kind.resource.plural }))
    }

    async fn is_allowed(
        &self,
        user: &UserInfo,
        verb: &str,
        resource: &WatchedResource,
        namespace: &str,
    ) -> Result<bool, LookupError> {
        let (plural, subresource) = resource.plural.split_once('/').unzip();
        let spec = SubjectAccessReviewSpec {
            user: user.username.clone(),
            uid: user.uid.clone(),
            groups: user.groups.clone(),
            extra: user.extra.clone(),
            resource_attributes: Some(ResourceAttributes {
                namespace: Some(namespace.into()),
                verb: Some(verb.into()),
                group: Some(resource.group.clone()),
                resource: Some(plural.unwrap_or(&resource.plural).into()),
                subresource: subresource.map(String::from),
                ..ResourceAttributes::default()
            }),
            non_resource_attributes: None,
        };
        let question = SubjectAccessReview { spec, ..SubjectAccessReview::default() };
        let api = Api::<SubjectAccessReview>::all(self.context.cluster.client.clone());
        Ok(ask(api.create(&PostParams::default(), &question)).await?.status.is_some_and(|status| status.allowed))
    }
}

impl LiveCluster {
    async fn has_alias(&self, namespace: &str, qualified_name: &str) -> Result<bool, LookupError> {
        let (function, alias) = qualified_name.split_once(':').unwrap_or_default();
        if self.context.caches.alias(namespace, function, alias).is_some() {
            return Ok(true);
        }
        let api = self.context.cluster.api::<FunctionAlias>(namespace);
        for name in FunctionAlias::object_names(function, alias) {
            if ask(api.get_opt(&name)).await?.is_some_and(|found| found.spec.function_name == function) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

async fn ask<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, LookupError> {
    let answer = tokio::time::timeout(DEADLINE, request).await.map_err(|_| "the API server did not answer in time")?;
    answer.map_err(|error| explain(&error))
}
