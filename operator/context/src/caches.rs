//! The kinds that several controllers read. Each replica watches them once.

mod egress;
mod version_users;

use std::{collections::BTreeMap, sync::Arc};

use fissile_controller::{Cache, Cluster, Key, Served, WhileDeleting, cache::Source};
use fissile_crds::{
    Callables, CanaryConfig, Environment, FissionTenant, Function, FunctionAlias, FunctionVersion, HttpTrigger, Kind,
    KubernetesWatchTrigger, MessageQueueTrigger, Package, Split, TimeTrigger, labels, retention::VersionUser,
};
use fissile_pods::ResourceRules;
use k8s_openapi::api::core::v1::{ConfigMap, LimitRange, Namespace, ResourceQuota, Secret, ServiceAccount};
use k8s_openapi::jiff::Timestamp;
use kube::api::DynamicObject;

pub use self::egress::EgressPolicy;
use crate::{Settings, namespaces::served_at_start};

/// `<authority's fingerprint> <Unix time of issue> <Unix time of renewal>`, so that a Secret with a certificate can
/// be judged from its metadata.
pub(crate) const ISSUED_ANNOTATION: &str = "fission.io/issued";

/// Objects of the served namespaces. All are synced before a [`Context`](crate::Context) exists.
pub struct Caches {
    pub served: Served,
    /// Keyed by an empty namespace and the name. Only a limited install waits for them at its start.
    pub tenants: Cache<FissionTenant>,
    pub environments: Cache<Environment>,
    pub packages: Cache<Package>,
    pub functions: Cache<Function>,
    pub versions: Cache<FunctionVersion>,
    pub aliases: Cache<FunctionAlias>,
    pub http_triggers: Cache<HttpTrigger>,
    pub time_triggers: Cache<TimeTrigger>,
    pub watch_triggers: Cache<KubernetesWatchTrigger>,
    pub queue_triggers: Cache<MessageQueueTrigger>,
    pub canaries: Cache<CanaryConfig>,
    /// By the key of a version, whether it exists or not: the objects that name it.
    pub version_users: Cache<Vec<VersionUser>>,
    /// Keyed by an empty namespace and the name; see [`Caches::namespace`].
    pub namespaces: Cache<NamespaceView>,
    pub secrets: Cache<ObjectVersion>,
    pub config_maps: Cache<ObjectVersion>,
    pub limit_ranges: Cache<ResourceRules>,
    pub quotas: Cache<ResourceRules>,
    pub network_policies: Cache<EgressPolicy>,
    /// The accounts that functions may have.
    pub service_accounts: Cache<()>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NamespaceView {
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub terminating: bool,
    pub uid: String,
}

/// Shows that a Secret or ConfigMap exists or has changed, without holding its values.
#[derive(Debug, PartialEq)]
pub struct ObjectVersion {
    pub resource_version: String,
    pub created: Option<Timestamp>,
    /// Set on the Secrets that hold our certificates.
    pub issued: Option<String>,
}

impl Caches {
    pub(crate) async fn start(cluster: &Cluster, settings: &Settings) -> Self {
        let stamp = |DynamicObject { metadata, .. }| {
            Some(ObjectVersion {
                resource_version: metadata.resource_version.unwrap_or_default(),
                created: metadata.creation_timestamp.map(|time| time.0),
                issued: metadata.annotations.and_then(|mut all| all.remove(ISSUED_ANNOTATION)),
            })
        };
        let namespaces =
            Cache::follow(Source::metadata::<Namespace>(&cluster.client, &Served::all(), None), |object| {
                Some(NamespaceView {
                    labels: object.metadata.labels.unwrap_or_default(),
                    annotations: object.metadata.annotations.unwrap_or_default(),
                    uid: object.metadata.uid.unwrap_or_default(),
                    terminating: object.metadata.deletion_timestamp.is_some(),
                })
            });
        let tenants = Cache::of_own_kind(cluster, &Served::all(), WhileDeleting::Kept);
        let served = &served_at_start(cluster, settings, &tenants, &namespaces).await;
        let caches = Self {
            served: served.clone(),
            tenants,
            environments: Cache::of_own_kind(cluster, served, WhileDeleting::Kept),
            packages: Cache::of_own_kind(cluster, served, WhileDeleting::Kept),
            functions: Cache::of_own_kind(cluster, served, WhileDeleting::Gone),
            versions: Cache::of_own_kind(cluster, served, WhileDeleting::Kept),
            aliases: Cache::of_own_kind(cluster, served, WhileDeleting::Kept),
            http_triggers: Cache::of_own_kind(cluster, served, WhileDeleting::Gone),
            time_triggers: Cache::of_own_kind(cluster, served, WhileDeleting::Kept),
            watch_triggers: Cache::of_own_kind(cluster, served, WhileDeleting::Kept),
            queue_triggers: Cache::of_own_kind(cluster, served, WhileDeleting::Kept),
            canaries: Cache::of_own_kind(cluster, served, WhileDeleting::Kept),
            version_users: Cache::default(),
            namespaces,
            secrets: Cache::follow(
                Source::metadata::<Secret>(&cluster.client, served, Some(&settings.namespace)),
                stamp,
            ),
            config_maps: Cache::follow(Source::metadata::<ConfigMap>(&cluster.client, served, None), stamp),
            limit_ranges: Cache::watch(&cluster.client, served, "", |range: LimitRange| {
                Some(ResourceRules::of_limit_range(&range.spec.unwrap_or_default()))
            }),
            quotas: Cache::watch(&cluster.client, served, "", |quota: ResourceQuota| {
                Some(ResourceRules::of_quota(&quota.spec.unwrap_or_default()))
            }),
            network_policies: Cache::watch(&cluster.client, served, "", EgressPolicy::read),
            service_accounts: Cache::watch(&cluster.client, served, labels::FUNCTIONS_ALLOWED, |_: ServiceAccount| {
                Some(())
            }),
        };
        for kind in Kind::ALL {
            caches.synced(*kind).await;
        }
        tokio::join!(
            caches.namespaces.synced(),
            caches.secrets.synced(),
            caches.config_maps.synced(),
            caches.limit_ranges.synced(),
            caches.quotas.synced(),
            caches.network_policies.synced(),
            caches.service_accounts.synced(),
        );
        version_users::follow(&caches);
        caches
    }

    async fn synced(&self, kind: Kind) {
        match kind {
            Kind::Environment => self.environments.synced().await,
            Kind::Package => self.packages.synced().await,
            Kind::Function => self.functions.synced().await,
            Kind::FunctionVersion => self.versions.synced().await,
            Kind::FunctionAlias => self.aliases.synced().await,
            Kind::HttpTrigger => self.http_triggers.synced().await,
            Kind::KubernetesWatchTrigger => self.watch_triggers.synced().await,
            Kind::TimeTrigger => self.time_triggers.synced().await,
            Kind::MessageQueueTrigger => self.queue_triggers.synced().await,
            Kind::CanaryConfig => self.canaries.synced().await,
        }
    }

    /// For resolving the references of a namespace's triggers.
    pub fn callables<'a>(&'a self, namespace: &'a str) -> impl Callables + 'a {
        InNamespace(self, namespace)
    }

    /// Another Package may happen to bear the name of the one that stands for inline code, and is not the Function's.
    pub fn package_of(&self, function: &Function) -> Option<Arc<Package>> {
        let package = self.packages.get(&Key::of(function).sibling(&function.package_name()?))?;
        let mut owners = package.metadata.owner_references.iter().flatten();
        let is_its_own = owners.any(|owner| Some(&owner.uid) == function.metadata.uid.as_ref());
        (is_its_own || !function.has_inline_code()).then_some(package)
    }

    /// The alias that a trigger would call by these names.
    pub fn alias(&self, namespace: &str, function: &str, alias: &str) -> Option<Arc<FunctionAlias>> {
        let candidates = FunctionAlias::object_names(function, alias).map(|name| self.aliases.find(namespace, &name));
        candidates.into_iter().flatten().find(|alias| alias.spec.function_name == function)
    }

    /// Oldest first.
    pub fn versions_of(&self, function: &Key) -> Vec<Arc<FunctionVersion>> {
        let mut versions = self.versions.starting_with(&function.sibling(&format!("{}-v", function.name)));
        versions.retain(|version| *version.spec.function_name == *function.name);
        versions.sort_by_key(|version| version.spec.sequence);
        versions
    }

    pub fn namespace(&self, name: &str) -> Arc<NamespaceView> {
        self.namespaces.find("", name).unwrap_or_default()
    }

    /// A sentence that names the policies which restrict a pod's calls, if any do.
    pub fn egress_note(&self, namespace: &str, pod_labels: &BTreeMap<String, String>) -> Option<String> {
        let policies = self.network_policies.in_namespace(namespace);
        let names: Vec<_> = policies.iter().filter(|it| it.selects(pod_labels)).map(|it| it.name.as_str()).collect();
        (!names.is_empty()).then(|| {
            format!(
                "NetworkPolicy {} restricts what this pod may call; add a rule for what it needs.",
                names.join(" and ")
            )
        })
    }
}

struct InNamespace<'a>(&'a Caches, &'a str);

impl Callables for InNamespace<'_> {
    fn has_function(&self, name: &str) -> bool {
        self.0.functions.find(self.1, name).is_some()
    }

    fn has_version(&self, name: &str) -> bool {
        self.0.versions.find(self.1, name).is_some()
    }

    fn alias(&self, object_name: &str) -> Option<(String, Option<Split>)> {
        self.0.aliases.find(self.1, object_name).map(|alias| (alias.spec.function_name.clone(), alias.served()))
    }
}
