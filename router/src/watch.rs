//! Follows the API server. While that is away, the catalog stays as it was.

mod tenants;

use std::{
    collections::{HashMap, HashSet},
    convert::Infallible,
    fmt::Debug,
    net::SocketAddr,
    pin::pin,
    time::Duration,
};

use fissile_crds::{Function, FunctionAlias, FunctionVersion, HttpTrigger, labels::DEFAULT_HOST, listed_namespaces};
use fissile_process::Backoff;
use futures::{
    FutureExt, StreamExt,
    future::{join, join_all},
};
use k8s_openapi::{
    NamespaceResourceScope,
    api::{core::v1::Namespace, discovery::v1::EndpointSlice},
};
use kube::{
    Api, Client, Resource, ResourceExt,
    core::{DeserializeGuard, PartialObjectMeta},
    runtime::watcher::{self, Event, watcher},
};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};

use crate::{
    Router,
    catalog::{Catalog, Key, key},
};

const PAGE_SIZE: u32 = 100;
const PLATFORM_SLICES: &str = "kubernetes.io/service-name in (operator,router-peers)";
const LINK_PORT_NAME: &str = "link";
const PEERS_PORT_NAME: &str = "peers";
const SHORTEST_REBUILD_PAUSE: Duration = Duration::from_millis(20);
const FIRST_RETRY_PAUSE: Duration = Duration::from_millis(250);
/// Short, since a router that lags behind the operator answers 404 for routes that are Ready.
const LONGEST_RETRY_PAUSE: Duration = Duration::from_secs(3);

/// Where the objects of one kind go.
trait Sink<K> {
    fn put(&mut self, key: Key, object: K);
    fn remove(&mut self, key: &str);
    fn keys(&self) -> Vec<Key>;

    fn keys_in(&self, namespace: Option<&str>) -> HashSet<Key> {
        let is_in_it = |key: &Key| namespace.is_none_or(|namespace| key.split('/').next() == Some(namespace));
        self.keys().into_iter().filter(is_in_it).collect()
    }
}

pub async fn run(router: &Router, client: Client) -> Infallible {
    let (settings, catalog) = (&router.settings, &router.catalog);
    // Each watch holds a token until its first whole list.
    let listings = TaskTracker::new();
    let slices = Api::namespaced(client.clone(), &settings.namespace);
    let replicas = Replicas(router, HashMap::new());
    let replicas = follow(slices, config().labels(PLATFORM_SLICES), None, replicas, listings.token());
    let objects = match listed_namespaces(&settings.namespaces, settings.tenants_only) {
        Some(listed) => tenants::follow_served(catalog, &client, listed, &listings).boxed_local(),
        None => {
            let hosts = follow(Api::all(client.clone()), config(), None, Hosts(catalog), listings.token());
            join(hosts, follow_objects(catalog, &client, None, &listings)).map(drop).boxed_local()
        }
    };
    listings.close();
    let publish = async {
        listings.wait().await;
        loop {
            let began = Instant::now();
            catalog.publish();
            // A stream of changes spends at most a tenth of the time on rebuilding.
            sleep(SHORTEST_REBUILD_PAUSE.max(began.elapsed() * 9).min(Duration::from_millis(500))).await;
            catalog.changed().await;
        }
    };
    tokio::join!(publish, replicas, objects).0
}

fn config() -> watcher::Config {
    watcher::Config::default().page_size(PAGE_SIZE)
}

/// Follows all that routes are made of, in one namespace or in all.
fn follow_objects<'a>(
    catalog: &'a Catalog,
    client: &Client,
    scope: Option<&str>,
    listings: &TaskTracker,
) -> impl Future<Output = ()> + use<'a> {
    let owned = || scope.map(String::from);
    let watches = [
        follow(api(client, scope), config(), owned(), Functions(catalog), listings.token()).boxed_local(),
        follow(api(client, scope), config(), owned(), Versions(catalog), listings.token()).boxed_local(),
        follow(api(client, scope), config(), owned(), Aliases(catalog), listings.token()).boxed_local(),
        follow(api(client, scope), config(), owned(), Triggers(catalog), listings.token()).boxed_local(),
    ];
    join_all(watches).map(drop)
}

fn forget_objects(catalog: &Catalog, namespace: &str) {
    fn clear<K>(mut sink: impl Sink<K>, namespace: &str) {
        sink.keys_in(Some(namespace)).iter().for_each(|key| sink.remove(key));
    }
    clear(Triggers(catalog), namespace);
    clear(Aliases(catalog), namespace);
    clear(Versions(catalog), namespace);
    clear(Functions(catalog), namespace);
}

fn api<K>(client: &Client, scope: Option<&str>) -> Api<K>
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
{
    scope.map_or_else(|| Api::all(client.clone()), |namespace| Api::namespaced(client.clone(), namespace))
}

/// Feeds `sink` for ever, and drops `listing` after the first whole list.
async fn follow<K>(
    api: Api<DeserializeGuard<K>>,
    config: watcher::Config,
    scope: Option<String>,
    mut sink: impl Sink<K>,
    listing: TaskTrackerToken,
) where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + 'static,
{
    let key_of = |object: &DeserializeGuard<K>| match object.namespace() {
        Some(namespace) => key(&namespace, &object.name_any()),
        None => object.name_any().into(),
    };
    let (mut unseen, mut listing, mut backoff) =
        (HashSet::new(), Some(listing), Backoff::new(FIRST_RETRY_PAUSE, LONGEST_RETRY_PAUSE));
    let mut events = pin!(watcher(api, config));
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Init) => unseen = sink.keys_in(scope.as_deref()),
            Ok(Event::InitApply(object) | Event::Apply(object)) => {
                let key = key_of(&object);
                unseen.remove(&key);
                match object.0 {
                    Ok(object) => sink.put(key, object),
                    // As in the operator, it keeps its last good version.
                    Err(error) => tracing::warn!(kind = %K::kind(&()), object = %key, %error, "cannot parse an object"),
                }
                backoff.reset();
            }
            Ok(Event::Delete(object)) => sink.remove(&key_of(&object)),
            Ok(Event::InitDone) => {
                std::mem::take(&mut unseen).iter().for_each(|key| sink.remove(key));
                listing.take();
            }
            // A namespace that has no RoleBindings yet holds up no other. Its tenant's status tells of it.
            Err(watcher::Error::InitialListFailed(kube::Error::Api(refusal)))
                if scope.is_some() && refusal.code == 403 =>
            {
                if listing.take().is_some() || !backoff.has_failed() {
                    tracing::warn!(kind = %K::kind(&()), namespace = scope, "has no right to list; will go on trying");
                }
                backoff.wait().await;
            }
            Err(error) => {
                tracing::warn!(kind = %K::kind(&()), %error, "cannot watch the API server; serving what is known");
                backoff.wait().await;
            }
        }
    }
}

struct Functions<'a>(&'a Catalog);

impl Sink<Function> for Functions<'_> {
    /// One that is being deleted stops serving, whatever finalizer holds it.
    fn put(&mut self, key: Key, function: Function) {
        if function.metadata.deletion_timestamp.is_some() { self.remove(&key) } else { self.0.put_function(&function) }
    }

    fn remove(&mut self, key: &str) {
        self.0.remove_function(key);
    }

    fn keys(&self) -> Vec<Key> {
        self.0.function_keys()
    }
}

struct Versions<'a>(&'a Catalog);

impl Sink<FunctionVersion> for Versions<'_> {
    fn put(&mut self, _: Key, version: FunctionVersion) {
        self.0.put_version(&version);
    }

    fn remove(&mut self, key: &str) {
        self.0.remove_version(key);
    }

    fn keys(&self) -> Vec<Key> {
        self.0.version_keys()
    }
}

struct Aliases<'a>(&'a Catalog);

impl Sink<FunctionAlias> for Aliases<'_> {
    fn put(&mut self, _: Key, alias: FunctionAlias) {
        self.0.put_alias(&alias);
    }

    fn remove(&mut self, key: &str) {
        self.0.remove_alias(key);
    }

    fn keys(&self) -> Vec<Key> {
        self.0.alias_keys()
    }
}

struct Triggers<'a>(&'a Catalog);

impl Sink<HttpTrigger> for Triggers<'_> {
    fn put(&mut self, key: Key, trigger: HttpTrigger) {
        if trigger.metadata.deletion_timestamp.is_some() { self.remove(&key) } else { self.0.put_trigger(trigger) }
    }

    fn remove(&mut self, key: &str) {
        self.0.remove_trigger(key);
    }

    fn keys(&self) -> Vec<Key> {
        self.0.trigger_keys()
    }
}

struct Hosts<'a>(&'a Catalog);

impl Sink<PartialObjectMeta<Namespace>> for Hosts<'_> {
    fn put(&mut self, name: Key, namespace: PartialObjectMeta<Namespace>) {
        self.0.set_default_host(&name, namespace.annotations().get(DEFAULT_HOST).map(String::as_str));
    }

    fn remove(&mut self, name: &str) {
        self.0.set_default_host(name, None);
    }

    fn keys(&self) -> Vec<Key> {
        self.0.namespaces_with_default_host()
    }
}

/// The operators and routers in each slice, ready or not: a replica decides for itself when to accept links.
struct Replicas<'a>(&'a Router, HashMap<Key, EndpointSlice>);

impl Replicas<'_> {
    fn announce(&self) {
        self.0.set_operators(self.1.values().flat_map(|slice| addresses(slice, LINK_PORT_NAME)));
        self.0.set_routers(self.1.values().flat_map(|slice| addresses(slice, PEERS_PORT_NAME)));
    }
}

fn addresses(slice: &EndpointSlice, port_name: &str) -> Vec<SocketAddr> {
    let named = slice.ports.iter().flatten().find(|port| port.name.as_deref() == Some(port_name));
    let port = named.and_then(|port| u16::try_from(port.port?).ok());
    let address = |address: Option<&String>| Some(SocketAddr::new(address?.parse().ok()?, port?));
    slice.endpoints.iter().filter_map(|endpoint| address(endpoint.addresses.first())).collect()
}

impl Sink<EndpointSlice> for Replicas<'_> {
    fn put(&mut self, key: Key, slice: EndpointSlice) {
        self.1.insert(key, slice);
        self.announce();
    }

    fn remove(&mut self, key: &str) {
        self.1.remove(key);
        self.announce();
    }

    fn keys(&self) -> Vec<Key> {
        self.1.keys().cloned().collect()
    }
}
