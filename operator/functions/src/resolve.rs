//! Keeps the fleet told of what Environments, Functions and their versions ask for. It runs on every replica, so
//! that any of them can load a pod without asking the API server.

mod function;
mod provisioned;
mod subjects;
mod target;
mod values;
mod variables;
mod version;

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use fissile_context::Context;
use fissile_controller::{Cache, Key, Queue};
use fissile_crds::{Environment, Function, FunctionVersionSpec, Verdict};
use fissile_wire::PodSetId;
use futures::{StreamExt, stream};
use kube::ResourceExt;
use parking_lot::Mutex;

use self::{
    subjects::{Subject, Subjects},
    target::{CodeSource, Dependencies, Role, TargetBuilder},
    values::{Data, Values},
};
use crate::{
    allocator::Allocator,
    desired::{PoolId, PoolSpec, Target},
    fleet::Fact,
};

const CONCURRENT_READS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Environment,
    Package,
    Secret,
    ConfigMap,
}

type Reference = (Kind, Key);

/// An Environment and its pool, or why it has none.
pub type ResolvedEnvironment = (Arc<Environment>, Result<Arc<PoolSpec>, Verdict>);

/// The values of the Secrets and ConfigMaps that exist, among those that a function names.
type DataByReference = HashMap<Reference, Arc<Data>>;

pub struct Resolver {
    context: Arc<Context>,
    allocator: Arc<Allocator>,
    functions: Queue,
    versions: Queue,
    values: Values,
    environments: Mutex<HashMap<Key, ResolvedEnvironment>>,
    /// The pools of Environments as they once were, held once however many versions and fallbacks name them.
    former_pools: Mutex<HashMap<PoolId, Weak<PoolSpec>>>,
    subjects: Mutex<Subjects>,
}

impl Resolver {
    /// Returns once all that exists now has been resolved.
    pub async fn start(context: &Arc<Context>, allocator: &Arc<Allocator>) -> Arc<Self> {
        let resolver = Arc::new(Self {
            context: context.clone(),
            allocator: allocator.clone(),
            functions: Queue::default(),
            versions: Queue::default(),
            values: Values::default(),
            environments: Mutex::default(),
            former_pools: Mutex::default(),
            subjects: Mutex::default(),
        });
        resolver.listen();
        // What fails here is still in its queue, and is tried again from there.
        let functions = stream::iter(keys(&context.caches.functions));
        functions.map(|key| resolver.clone().resolve_function(key)).buffer_unordered(CONCURRENT_READS).count().await;
        let versions = stream::iter(keys(&context.caches.versions));
        versions.map(|key| resolver.clone().resolve_version(key)).buffer_unordered(CONCURRENT_READS).count().await;
        resolver
    }

    pub async fn run(self: Arc<Self>) {
        let (of_functions, of_versions) = (self.clone(), self.clone());
        let resolve_function = move |key| of_functions.clone().resolve_function(key);
        let resolve_version = move |key| of_versions.clone().resolve_version(key);
        tokio::join!(
            self.context.run_everywhere("resolver", self.functions.clone(), resolve_function),
            self.context.run_everywhere("version-resolver", self.versions.clone(), resolve_version),
        );
    }

    pub fn environment(&self, key: &Key) -> Option<ResolvedEnvironment> {
        self.environments.lock().get(key).cloned()
    }

    fn listen(self: &Arc<Self>) {
        let caches = &self.context.caches;
        let resolver = self.clone();
        caches.environments.on_change(move |change| {
            let [old, new] = [change.old, change.new].map(|environment| environment?.isolation());
            if !is_status_only(change.old, change.new) || old != new {
                resolver.resolve_environment(change.key);
            }
        });
        let resolver = self.clone();
        caches.functions.on_change(move |change| {
            let [old, new] = [change.old, change.new].map(|function| function?.history().last());
            if !is_status_only(change.old, change.new) || old != new {
                resolver.functions.add(change.key.clone());
            }
        });
        self.listen_for_versions();
        self.follow_rules(&caches.namespaces, |key| &key.name);
        self.follow_rules(&caches.limit_ranges, |key| &key.namespace);
        self.follow_rules(&caches.quotas, |key| &key.namespace);
        self.follow_rules(&caches.service_accounts, |key| &key.namespace);
        self.follow(&caches.packages, Kind::Package);
        self.follow(&caches.secrets, Kind::Secret);
        self.follow(&caches.config_maps, Kind::ConfigMap);
    }

    /// Resolves a whole namespace again when something changes that all its pods depend on.
    fn follow_rules<T: PartialEq + Send + Sync + 'static>(
        self: &Arc<Self>,
        cache: &Cache<T>,
        namespace_of: fn(&Key) -> &str,
    ) {
        let resolver = self.clone();
        cache.on_change(move |change| {
            if change.old == change.new {
                return;
            }
            let (caches, namespace) = (&resolver.context.caches, namespace_of(change.key));
            for environment in caches.environments.in_namespace(namespace) {
                resolver.resolve_environment(&Key::of(&*environment));
            }
            for function in caches.functions.in_namespace(namespace) {
                resolver.functions.add(Key::of(&*function));
            }
            for version in caches.versions.in_namespace(namespace) {
                resolver.versions.add(Key::of(&*version));
            }
        });
    }

    fn follow<T: Send + Sync + 'static>(self: &Arc<Self>, cache: &Cache<T>, kind: Kind) {
        let resolver = self.clone();
        cache.on_change(move |change| resolver.wake_dependents(kind, change.key));
    }

    fn wake_dependents(&self, kind: Kind, key: &Key) {
        for subject in self.subjects.lock().dependents(&(kind, key.clone())) {
            match subject {
                Subject::Function(key) => self.functions.add(key.clone()),
                Subject::Version(key) => self.versions.add(key.clone()),
            }
        }
    }

    fn resolve_environment(&self, key: &Key) {
        let mut environments = self.environments.lock();
        let new = self.context.caches.environments.get(key).map(|environment| {
            let builder = self.builder(key);
            let pool = builder.check_environment(&environment).map(|()| Arc::new(builder.pool(&environment)));
            (environment, pool)
        });
        let old = match new.clone() {
            Some(new) => environments.insert(key.clone(), new),
            None => environments.remove(key),
        };
        let withdrawn = old.and_then(|(_, pool)| pool.ok()).map(|pool| Fact::PoolWithdrawn(pool.id.clone()));
        let offered = new.and_then(|(_, pool)| pool.ok()).map(Fact::PoolOffered);
        self.allocator.tell_all(withdrawn.into_iter().chain(offered));
        self.allocator.environments.add(key.clone());
        self.wake_dependents(Kind::Environment, key);
    }

    /// Notes what a subject refers to, before any of it is read, so that no change is missed. `None` means that it
    /// has been deleted. Returns whether it is new to this replica.
    fn track(&self, subject: &Subject, now: Option<(&PodSetId, Vec<Reference>)>) -> bool {
        let (is_new, replaced) = self.subjects.lock().track(subject, now);
        if let Some(pod_set) = replaced {
            self.allocator.tell(Fact::Deleted(pod_set));
            if let Subject::Function(key) = subject {
                self.allocator.metrics.forget_function(key);
            }
        }
        is_new
    }

    async fn read_data(&self, function: &Function) -> anyhow::Result<DataByReference> {
        let mut data = HashMap::new();
        for (reference, _) in target::data_references(function) {
            data.extend(self.values.get(&self.context, &reference).await?.map(|values| (reference, values)));
        }
        Ok(data)
    }

    /// The target of a function as it once was, and the Environment as it was then.
    fn pinned_target(
        &self,
        pod_set: &PodSetId,
        (pinned, function): (&FunctionVersionSpec, &Function),
        role: Role<'_>,
        data: &DataByReference,
    ) -> (Result<Arc<Target>, Verdict>, Option<Arc<Environment>>) {
        let (key, caches) = (Key::of(function), &self.context.caches);
        let current = function.environment_name().and_then(|name| caches.environments.get(&key.sibling(name)));
        let environment = current.map(|current| Arc::new(pinned.environment(&current)));
        let package = || function.package_name().and_then(|name| caches.packages.get(&key.sibling(&name)));
        let resolved = environment.clone().map(|environment| (environment.clone(), self.former_pool(&environment)));
        let pool_id = |(_, pool): &ResolvedEnvironment| pool.as_ref().ok().map(|pool| pool.id.clone());
        let today = function.environment_name().and_then(|name| self.environment(&key.sibling(name)));
        // Status tells only of today's pool.
        let unchanged = today.filter(|today| pool_id(today) == resolved.as_ref().and_then(pool_id));
        let dependencies = Dependencies {
            isolation: unchanged.and_then(|(today, _)| today.isolation()),
            environment: resolved,
            code: pinned.code().map_or_else(|| CodeSource::Package(package()), CodeSource::Pinned),
            data,
        };
        (self.builder(&key).target(pod_set, function, role, dependencies).map(Arc::new), environment)
    }

    /// It keeps no warm pod. If the Environment has not changed since, it has the id of today's pool, and is that pool.
    fn former_pool(&self, environment: &Environment) -> Result<Arc<PoolSpec>, Verdict> {
        let builder = self.builder(&Key::of(environment));
        builder.check_environment(environment)?;
        let pool = PoolSpec { size: 0, ..builder.pool(environment) };
        let mut pools = self.former_pools.lock();
        if let Some(held) = pools.get(&pool.id).and_then(Weak::upgrade) {
            return Ok(held);
        }
        let pool = Arc::new(pool);
        pools.retain(|_, other| other.strong_count() > 0);
        pools.insert(pool.id.clone(), Arc::downgrade(&pool));
        Ok(pool)
    }

    fn builder(&self, key: &Key) -> TargetBuilder<'_> {
        TargetBuilder {
            hash_key: &self.context.authority.revision_key,
            agent_image: &self.context.settings.agent_image,
            store: self.context.settings.store_address(),
            state: crate::template::StateAccess::new(&self.context),
            router_url: self.context.settings.private_url(),
            accounts: &self.context.caches.service_accounts,
            rules: self.context.pod_rules(&key.namespace),
        }
    }
}

fn keys<K: ResourceExt + Send + Sync + 'static>(cache: &Cache<K>) -> Vec<Key> {
    cache.list().iter().map(|object| Key::of(&**object)).collect()
}

fn is_status_only<K: ResourceExt>(old: Option<&Arc<K>>, new: Option<&Arc<K>>) -> bool {
    old.zip(new).is_some_and(|(old, new)| {
        let (old, new) = (old.meta(), new.meta());
        (&old.uid, old.generation, &old.labels, &old.annotations)
            == (&new.uid, new.generation, &new.labels, &new.annotations)
    })
}
