//! A watched kind, held in memory.
//!
//! Unlike kube's `Store`, it keeps only what its reader makes of an object, does not double on a
//! relist, lists one namespace cheaply, and tells listeners of deletions that a relist reveals.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use futures::{StreamExt, stream::BoxStream};
use kube::{
    Api, Client, Resource,
    api::{ApiResource, DynamicObject, PartialObjectMeta},
    core::DynamicResourceScope,
    runtime::{
        WatchStreamExt,
        watcher::{self, Event, watcher},
    },
};
use parking_lot::{Mutex, RwLock};
use serde::de::DeserializeOwned;
use tokio_util::task::TaskTracker;

use crate::{Cluster, Key, Served, served::Assignment};

/// Small enough that a page of the largest literals does not set the process's peak.
const PAGE_SIZE: u32 = 100;
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// One object's change. `old` is `None` for a new object, and `new` for a deleted one.
pub struct Change<'a, T> {
    pub key: &'a Key,
    pub old: Option<&'a Arc<T>>,
    pub new: Option<&'a Arc<T>>,
}

type Listener<T> = Box<dyn Fn(&Change<'_, T>) + Send>;

pub struct Cache<T>(Arc<Shared<T>>);

struct Shared<T> {
    objects: RwLock<BTreeMap<Key, Arc<T>>>,
    /// Held across a change, so that a listener added meanwhile misses none.
    listeners: Mutex<Vec<Listener<T>>>,
    /// The first lists of the watches that it starts with.
    listings: TaskTracker,
}

impl<T> Clone for Cache<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Arc::new(Shared { objects: RwLock::default(), listeners: Mutex::default(), listings: TaskTracker::new() }))
    }
}

type Events = BoxStream<'static, Event<DynamicObject>>;
/// Starts the watch of one namespace, or with `None` of all.
type Open = Box<dyn Fn(Option<&str>) -> Events + Send>;
type Read<T> = Arc<dyn Fn(DynamicObject) -> Reading<T> + Send + Sync>;

/// What a cache makes of a watched object.
enum Reading<T> {
    Keep(T),
    /// The cache keeps the last good version.
    Unreadable,
    /// It counts as deleted.
    Gone,
}

/// What becomes of an object that has been deleted, but that a finalizer still holds.
#[derive(Clone, Copy, PartialEq)]
pub enum WhileDeleting {
    /// Its controller decides.
    Kept,
    /// It stops serving at once, since whoever set the finalizer may never come back.
    Gone,
}

/// Where a cache's objects come from. Errors of a watch are logged and retried.
pub struct Source(Watches);

enum Watches {
    One(Events),
    /// One for each served namespace, or one for all.
    Served {
        served: Served,
        also: Option<String>,
        open: Open,
    },
}

impl Source {
    /// Whole objects of the served namespaces with these labels; `""` selects all.
    fn objects<K: Resource<DynamicType = ()>>(client: &Client, served: &Served, labels: &str) -> Self {
        let labels = labels.to_owned();
        Self::each(client, ApiResource::erase::<K>(&()), served, None, move |api| whole_objects(api, &labels))
    }

    /// Only the metadata of every object in the served namespaces, and in the namespace `also`.
    pub fn metadata<K: Resource<DynamicType = ()>>(client: &Client, served: &Served, also: Option<&str>) -> Self {
        Self::each(client, ApiResource::erase::<K>(&()), served, also, only_metadata)
    }

    pub fn of(api: Api<DynamicObject>, labels: &str) -> Self {
        Self(Watches::One(whole_objects(api, labels)))
    }

    fn each<K: Resource<DynamicType = ApiResource, Scope = DynamicResourceScope>>(
        client: &Client,
        kind: ApiResource,
        served: &Served,
        also: Option<&str>,
        events: impl Fn(Api<K>) -> Events + Send + 'static,
    ) -> Self {
        let client = client.clone();
        let open = Box::new(move |namespace: Option<&str>| match namespace {
            Some(namespace) => events(Api::namespaced_with(client.clone(), namespace, &kind)),
            None => events(Api::all_with(client.clone(), &kind)),
        });
        let also = also.filter(|_| served.is_limited()).map(String::from);
        Self(Watches::Served { served: served.clone(), also, open })
    }

    /// For a kind that may be uninstalled. The watch then ends, and calls `gone`.
    pub fn while_installed(api: Api<DynamicObject>, labels: &str, gone: impl Fn() + Send + 'static) -> Self {
        use watcher::Error::{InitialListFailed, WatchFailed, WatchStartFailed};
        let url = api.resource_url().to_owned();
        let events = watcher(api, config().labels(labels)).take_while(move |event| {
            let is_gone = matches!(event, Err(InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error))
                if matches!(error, kube::Error::Api(status) if status.code == 404));
            if is_gone {
                gone();
            }
            std::future::ready(!is_gone)
        });
        Self(Watches::One(retrying(url, events.boxed())))
    }
}

fn whole_objects(api: Api<DynamicObject>, labels: &str) -> Events {
    retrying(api.resource_url().to_owned(), watcher(api, config().labels(labels)).boxed())
}

fn only_metadata(api: Api<PartialObjectMeta<DynamicObject>>) -> Events {
    let url = api.resource_url().to_owned();
    let bare = |object: PartialObjectMeta<_>| DynamicObject { types: None, metadata: object.metadata, data: ().into() };
    let events = watcher(api, config()).map(move |event| {
        event.map(|event| match event {
            Event::Apply(object) => Event::Apply(bare(object)),
            Event::Delete(object) => Event::Delete(bare(object)),
            Event::InitApply(object) => Event::InitApply(bare(object)),
            Event::Init => Event::Init,
            Event::InitDone => Event::InitDone,
        })
    });
    retrying(url, events.boxed())
}

fn retrying(what: String, events: BoxStream<'static, watcher::Result<Event<DynamicObject>>>) -> Events {
    let logged = move |event: watcher::Result<_>| {
        std::future::ready(event.inspect_err(|error| tracing::warn!(what, %error, "a watch failed")).ok())
    };
    events.backoff(Pause).filter_map(logged).boxed()
}

/// kube's default grows to 30 s, for which status would lag after the API server is back.
struct Pause;

impl Iterator for Pause {
    type Item = std::time::Duration;

    fn next(&mut self) -> Option<Self::Item> {
        Some(std::time::Duration::from_millis(fastrand::u64(1000..3000)))
    }
}

impl kube::runtime::utils::Backoff for Pause {
    fn reset(&mut self) {}
}

fn config() -> watcher::Config {
    watcher::Config::default().page_size(PAGE_SIZE)
}

/// Reads a watched object as its type, less the metadata that repeats it.
pub fn parse<K: DeserializeOwned + Resource>(object: DynamicObject) -> serde_json::Result<K> {
    let DynamicObject { mut metadata, mut data, .. } = object;
    metadata.managed_fields = None;
    metadata.annotations.take_if(|annotations| {
        annotations.remove(LAST_APPLIED);
        annotations.is_empty()
    });
    if let Some(fields) = data.as_object_mut() {
        fields.insert("metadata".into(), serde_json::Map::new().into());
    }
    let mut typed: K = serde_json::from_value(data)?;
    *typed.meta_mut() = metadata;
    Ok(typed)
}

impl<T: Send + Sync + 'static> Cache<T> {
    /// Watches the objects of a built-in kind that have these labels, in the served namespaces.
    pub fn watch<K: Resource<DynamicType = ()> + DeserializeOwned>(
        client: &Client,
        served: &Served,
        labels: &str,
        read: impl Fn(K) -> Option<T> + Send + Sync + 'static,
    ) -> Self {
        Self::follow(Source::objects::<K>(client, served, labels), move |object| read(parse(object).ok()?))
    }

    /// Follows `source` for the life of the process. Where `read` gives `None` the event is passed
    /// over, so an object that stops parsing keeps its last good version.
    pub fn follow(source: Source, read: impl Fn(DynamicObject) -> Option<T> + Send + Sync + 'static) -> Self {
        Self::follow_with(source, Arc::new(move |object| read(object).map_or(Reading::Unreadable, Reading::Keep)))
    }

    /// Watches a kind whose status is ours to write. An object that does not parse fails alone, and says so there.
    pub fn of_own_kind(cluster: &Cluster, served: &Served, while_deleting: WhileDeleting) -> Self
    where
        T: Resource<DynamicType = ()> + DeserializeOwned,
    {
        let (source, kind) = (Source::objects::<T>(&cluster.client, served, ""), ApiResource::erase::<T>(&()));
        let cluster = cluster.clone();
        let read = move |object: DynamicObject| {
            let (metadata, status) = (object.metadata.clone(), object.data.get("status").cloned());
            if while_deleting == WhileDeleting::Gone && metadata.deletion_timestamp.is_some() {
                cluster.report_deleting(kind.clone(), metadata, status);
                return Reading::Gone;
            }
            let parsed =
                parse(object).inspect_err(|error| cluster.report_unreadable(kind.clone(), metadata, status, error));
            parsed.map_or(Reading::Unreadable, Reading::Keep)
        };
        Self::follow_with(source, Arc::new(read))
    }

    fn follow_with(Source(watches): Source, read: Read<T>) -> Self {
        let cache = Self::default();
        let this = cache.clone();
        let start = move |events: Events, mut assignment: Assignment| {
            let listings = &this.0.listings;
            assignment.until_listed.extend((!listings.is_closed()).then(|| listings.token()));
            tokio::spawn(this.clone().fill(events, assignment, read.clone()));
        };
        match watches {
            Watches::One(events) => start(events, Assignment::lasting(None)),
            Watches::Served { served, also, open } => {
                if also.is_some() {
                    start(open(also.as_deref()), Assignment::lasting(also.clone()));
                }
                served.assign(move |assignment| {
                    if also.is_none() || assignment.namespace != also {
                        start(open(assignment.namespace.as_deref()), assignment);
                    }
                });
            }
        }
        cache.0.listings.close();
        cache
    }

    async fn fill(self, mut events: Events, mut assignment: Assignment, read: Read<T>) {
        let mut unlisted = HashSet::new();
        while let Some(next) = assignment.left.run_until_cancelled(events.next()).await {
            match next {
                // The kind was uninstalled.
                None => return,
                Some(Event::Init) => unlisted = self.keys_in(assignment.namespace.as_deref()),
                Some(Event::Apply(object) | Event::InitApply(object)) => {
                    let key = Key::of(&object);
                    unlisted.remove(&key);
                    match read(object) {
                        Reading::Keep(value) => self.set(key, Some(value)),
                        Reading::Gone => self.set(key, None),
                        Reading::Unreadable => {}
                    }
                }
                Some(Event::Delete(object)) => self.set(Key::of(&object), None),
                Some(Event::InitDone) => {
                    std::mem::take(&mut unlisted).into_iter().for_each(|key| self.set(key, None));
                    assignment.until_listed.clear();
                }
            }
            tokio::task::coop::consume_budget().await;
        }
        self.keys_in(assignment.namespace.as_deref()).into_iter().for_each(|key| self.set(key, None));
    }

    fn keys_in(&self, namespace: Option<&str>) -> HashSet<Key> {
        let is_in_it = |key: &&Key| namespace.is_none_or(|namespace| namespace == &*key.namespace);
        self.0.objects.read().keys().filter(is_in_it).cloned().collect()
    }

    /// Changes one entry, as a watch event does.
    pub fn set(&self, key: Key, value: Option<T>) {
        let listeners = self.0.listeners.lock();
        let new = value.map(Arc::new);
        let old = match &new {
            Some(new) => self.0.objects.write().insert(key.clone(), new.clone()),
            None => self.0.objects.write().remove(&key),
        };
        if old.is_some() || new.is_some() {
            let change = Change { key: &key, old: old.as_ref(), new: new.as_ref() };
            listeners.iter().for_each(|listener| listener(&change));
        }
    }

    /// Calls `listener` for every object held now, and then after every change. It runs inside the
    /// watch, so it must be quick. It may read any cache.
    pub fn on_change(&self, listener: impl Fn(&Change<'_, T>) + Send + 'static) {
        let mut listeners = self.0.listeners.lock();
        let held = self.0.objects.read().clone();
        for (key, value) in &held {
            listener(&Change { key, old: None, new: Some(value) });
        }
        listeners.push(Box::new(listener));
    }

    /// Resolves once the namespaces that were served at its start are listed.
    pub async fn synced(&self) {
        self.0.listings.wait().await;
    }

    pub fn get(&self, key: &Key) -> Option<Arc<T>> {
        self.0.objects.read().get(key).cloned()
    }

    pub fn find(&self, namespace: &str, name: &str) -> Option<Arc<T>> {
        self.get(&Key::new(namespace, name))
    }

    pub fn list(&self) -> Vec<Arc<T>> {
        self.0.objects.read().values().cloned().collect()
    }

    pub fn in_namespace(&self, namespace: &str) -> Vec<Arc<T>> {
        self.starting_with(&Key::new(namespace, ""))
    }

    /// The objects of a namespace whose names begin as the key's does.
    pub fn starting_with(&self, start: &Key) -> Vec<Arc<T>> {
        let objects = self.0.objects.read();
        let is_member = |key: &Key| key.namespace == start.namespace && key.name.starts_with(&*start.name);
        objects.range(start..).take_while(|(key, _)| is_member(key)).map(|(_, value)| value.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::ConfigMap;

    use super::*;

    fn object(namespace: &str, name: &str) -> DynamicObject {
        DynamicObject::new(name, &ApiResource::erase::<ConfigMap>(&())).within(namespace)
    }

    fn names() -> Read<String> {
        Arc::new(|object| Reading::Keep(object.metadata.name.unwrap()))
    }

    /// Each namespace has one object of its own name. `silent` never ends its list, and `emptied` is listed again.
    fn of_namespaces(served: &Served, also: Option<&str>) -> Cache<String> {
        let open = Box::new(|namespace: Option<&str>| {
            let name = namespace.unwrap();
            let mut events = vec![Event::Init, Event::InitApply(object(name, name)), Event::InitDone];
            match name {
                "silent" => events.truncate(1),
                "emptied" => events.extend([Event::Init, Event::InitDone]),
                _ => {}
            }
            futures::stream::iter(events).chain(futures::stream::pending()).boxed()
        });
        let watches = Watches::Served { served: served.clone(), also: also.map(String::from), open };
        Cache::follow_with(Source(watches), names())
    }

    fn held(cache: &Cache<String>) -> Vec<String> {
        cache.list().iter().map(ToString::to_string).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn each_namespace_is_listed_alone_and_all_must_be() {
        let one_silent = of_namespaces(&Served::only(["a", "silent"].map(String::from)), None);
        assert!(tokio::time::timeout(std::time::Duration::from_secs(60), one_silent.synced()).await.is_err());

        let both = of_namespaces(&Served::only(["a", "emptied"].map(String::from)), None);
        both.synced().await;
        assert_eq!(held(&both), ["a"]);
    }

    #[tokio::test]
    async fn a_namespace_comes_and_goes_and_the_installs_own_stays() {
        let served = Served::only(["own".to_owned()]);
        let cache = of_namespaces(&served, Some("own"));
        cache.synced().await;
        served.join("new").await;
        assert_eq!(held(&cache), ["new", "own"]);
        served.leave("new").await;
        served.leave("own").await;
        assert_eq!(held(&cache), ["own"]);
    }

    #[tokio::test]
    async fn a_relist_reports_what_was_deleted_meanwhile() {
        let listed = |names: &[&str]| {
            let objects = names.iter().map(|name| Event::InitApply(object("a", name))).collect();
            [vec![Event::Init], objects, vec![Event::InitDone]].concat()
        };
        let events = [listed(&["kept", "gone"]), vec![Event::Apply(object("ab", "other"))], listed(&["kept"])].concat();
        let (cache, deleted) = (Cache::default(), Arc::new(Mutex::new(Vec::new())));
        let seen = deleted.clone();
        cache.on_change(move |change| seen.lock().extend(change.new.is_none().then(|| change.key.to_string())));

        cache.clone().fill(futures::stream::iter(events).boxed(), Assignment::lasting(None), names()).await;

        deleted.lock().sort();
        assert_eq!(*deleted.lock(), ["a/gone", "ab/other"]);
        assert_eq!(cache.in_namespace("a"), [Arc::new("kept".to_owned())]);
    }
}
