//! Follows the API server. While that is away, the catalog stays as it was.

use std::{
    collections::{HashMap, HashSet},
    convert::Infallible,
    fmt::Debug,
    net::SocketAddr,
    pin::pin,
    time::Duration,
};

use fissile_crds::{Function, FunctionAlias, FunctionVersion, HttpTrigger, labels::DEFAULT_HOST};
use fissile_process::Backoff;
use futures::{FutureExt, StreamExt, future::join_all};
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
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep},
};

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
}

pub async fn run(router: &Router, client: Client) -> Infallible {
    let (settings, catalog, listed) = (&router.settings, &router.catalog, &Semaphore::new(0));
    let config = || watcher::Config::default().page_size(PAGE_SIZE);
    let served: HashSet<_> =
        settings.namespaces.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect();
    let scopes = if served.is_empty() { vec![None] } else { served.into_iter().map(Some).collect() };

    let slices = Api::namespaced(client.clone(), &settings.namespace);
    let mut watches = vec![
        follow(slices, config().labels(PLATFORM_SLICES), None, Replicas(router, HashMap::new()), listed).boxed_local(),
        follow(Api::all(client.clone()), config(), None, Hosts(catalog), listed).boxed_local(),
    ];
    for scope in scopes {
        watches.push(follow(api(&client, scope), config(), scope, Functions(catalog), listed).boxed_local());
        watches.push(follow(api(&client, scope), config(), scope, Versions(catalog), listed).boxed_local());
        watches.push(follow(api(&client, scope), config(), scope, Aliases(catalog), listed).boxed_local());
        watches.push(follow(api(&client, scope), config(), scope, Triggers(catalog), listed).boxed_local());
    }
    let all_listed = listed.acquire_many(watches.len() as u32);
    let publish = async {
        let _ = all_listed.await;
        loop {
            let began = Instant::now();
            catalog.publish();
            // A stream of changes spends at most a tenth of the time on rebuilding.
            sleep(SHORTEST_REBUILD_PAUSE.max(began.elapsed() * 9).min(Duration::from_millis(500))).await;
            catalog.changed().await;
        }
    };
    tokio::join!(publish, join_all(watches)).0
}

fn api<K>(client: &Client, scope: Option<&str>) -> Api<K>
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
{
    scope.map_or_else(|| Api::all(client.clone()), |namespace| Api::namespaced(client.clone(), namespace))
}

/// Feeds `sink` for ever, and adds a permit to `listed` after the first whole list.
async fn follow<K>(
    api: Api<DeserializeGuard<K>>,
    config: watcher::Config,
    scope: Option<&str>,
    mut sink: impl Sink<K>,
    listed: &Semaphore,
) where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + 'static,
{
    let key_of = |object: &DeserializeGuard<K>| match object.namespace() {
        Some(namespace) => key(&namespace, &object.name_any()),
        None => object.name_any().into(),
    };
    let in_scope = |key: &Key| scope.is_none_or(|scope| key.split('/').next() == Some(scope));
    let (mut unseen, mut first_list, mut backoff) =
        (HashSet::new(), true, Backoff::new(FIRST_RETRY_PAUSE, LONGEST_RETRY_PAUSE));
    let mut events = pin!(watcher(api, config));
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Init) => unseen = sink.keys().into_iter().filter(in_scope).collect(),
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
                listed.add_permits(std::mem::take(&mut first_list).into());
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
    fn put(&mut self, _: Key, function: Function) {
        self.0.put_function(&function);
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
    fn put(&mut self, _: Key, trigger: HttpTrigger) {
        self.0.put_trigger(trigger);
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
