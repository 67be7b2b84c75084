//! A watched kind, held in memory.
//!
//! Unlike kube's `Store`, it keeps only what its reader makes of an object, does not double on a
//! relist, lists one namespace cheaply, and tells listeners of deletions that a relist reveals.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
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
use tokio::sync::watch;

use crate::{Key, Settings};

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
    synced: watch::Sender<bool>,
}

impl<T> Clone for Cache<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Arc::new(Shared {
            objects: RwLock::default(),
            listeners: Mutex::default(),
            synced: watch::Sender::new(false),
        }))
    }
}

/// The events of one watch, or of one for each served namespace. Errors are logged and retried.
pub struct Source(Vec<Watch>);

struct Watch {
    /// `None` for a watch that is the whole source.
    namespace: Option<String>,
    events: BoxStream<'static, Event<DynamicObject>>,
}

impl Source {
    /// Whole objects of the served namespaces with these labels; `""` selects all.
    pub(crate) fn objects<K: Resource<DynamicType = ()>>(client: &Client, settings: &Settings, labels: &str) -> Self {
        Self::each(client, &ApiResource::erase::<K>(&()), settings.served(), |api| Self::of(api, labels))
    }

    pub fn of(api: Api<DynamicObject>, labels: &str) -> Self {
        let url = api.resource_url().to_owned();
        Self::retrying(url, watcher(api, config().labels(labels)).boxed())
    }

    /// Watches named namespaces one by one, since the operator then has no rights beyond them. `None` means all.
    fn each<K: Resource<DynamicType = ApiResource, Scope = DynamicResourceScope>>(
        client: &Client,
        kind: &ApiResource,
        namespaces: Option<BTreeSet<&str>>,
        source: impl Fn(Api<K>) -> Self,
    ) -> Self {
        let Some(namespaces) = namespaces else { return source(Api::all_with(client.clone(), kind)) };
        let watches = namespaces.into_iter().flat_map(|namespace| {
            let Self(watches) = source(Api::namespaced_with(client.clone(), namespace, kind));
            watches.into_iter().map(|watch| Watch { namespace: Some(namespace.to_owned()), ..watch })
        });
        Self(watches.collect())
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
        Self::retrying(url, events.boxed())
    }

    /// Only the metadata of every object in `namespaces`, or in all.
    pub fn metadata<K: Resource<DynamicType = ()>>(client: &Client, namespaces: Option<BTreeSet<&str>>) -> Self {
        Self::each(client, &ApiResource::erase::<K>(&()), namespaces, Self::metadata_of)
    }

    fn metadata_of(api: Api<PartialObjectMeta<DynamicObject>>) -> Self {
        let url = api.resource_url().to_owned();
        let bare =
            |object: PartialObjectMeta<_>| DynamicObject { types: None, metadata: object.metadata, data: ().into() };
        let events = watcher(api, config()).map(move |event| {
            event.map(|event| match event {
                Event::Apply(object) => Event::Apply(bare(object)),
                Event::Delete(object) => Event::Delete(bare(object)),
                Event::InitApply(object) => Event::InitApply(bare(object)),
                Event::Init => Event::Init,
                Event::InitDone => Event::InitDone,
            })
        });
        Self::retrying(url, events.boxed())
    }

    fn retrying(what: String, events: BoxStream<'static, watcher::Result<Event<DynamicObject>>>) -> Self {
        let logged = move |event: watcher::Result<_>| {
            std::future::ready(event.inspect_err(|error| tracing::warn!(what, %error, "a watch failed")).ok())
        };
        Self(vec![Watch { namespace: None, events: events.backoff(Pause).filter_map(logged).boxed() }])
    }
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
        settings: &Settings,
        labels: &str,
        read: impl Fn(K) -> Option<T> + Send + 'static,
    ) -> Self {
        Self::follow(Source::objects::<K>(client, settings, labels), move |object| read(parse(object).ok()?))
    }

    /// Follows `source` for the life of the process. Where `read` gives `None` the event is passed
    /// over, so an object that stops parsing keeps its last good version.
    pub fn follow(source: Source, read: impl Fn(DynamicObject) -> Option<T> + Send + 'static) -> Self {
        let cache = Self::default();
        tokio::spawn(cache.clone().fill(source, Box::new(read)));
        cache
    }

    async fn fill(self, Source(watches): Source, read: Box<dyn Fn(DynamicObject) -> Option<T> + Send>) {
        let mut never_listed: HashSet<_> = (0..watches.len()).collect();
        let mut relists: Vec<_> = watches.iter().map(|watch| (watch.namespace.clone(), HashSet::new())).collect();
        let numbered = |(index, watch): (usize, Watch)| watch.events.map(move |event| (index, event));
        let mut events = futures::stream::select_all(watches.into_iter().enumerate().map(numbered));
        while let Some((index, event)) = events.next().await {
            let (namespace, unlisted) = &mut relists[index];
            match event {
                Event::Init => {
                    let in_scope = |key: &&Key| namespace.as_deref().is_none_or(|scope| scope == &*key.namespace);
                    *unlisted = self.0.objects.read().keys().filter(in_scope).cloned().collect();
                }
                Event::Apply(object) | Event::InitApply(object) => {
                    let key = Key::of(&object);
                    unlisted.remove(&key);
                    if let Some(value) = read(object) {
                        self.set(key, Some(value));
                    }
                }
                Event::Delete(object) => self.set(Key::of(&object), None),
                Event::InitDone => {
                    std::mem::take(unlisted).into_iter().for_each(|key| self.set(key, None));
                    never_listed.remove(&index);
                    self.0.synced.send_replace(never_listed.is_empty());
                }
            }
            tokio::task::coop::consume_budget().await;
        }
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

    /// Resolves once the first list of every watch is complete.
    pub async fn synced(&self) {
        let _ = self.0.synced.subscribe().wait_for(|synced| *synced).await;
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

    fn watch(namespace: Option<&str>, events: Vec<Event<DynamicObject>>) -> Watch {
        Watch { namespace: namespace.map(str::to_owned), events: futures::stream::iter(events).boxed() }
    }

    #[tokio::test]
    async fn each_namespace_is_listed_alone_and_all_must_be() {
        let listed = |namespace| vec![Event::Init, Event::InitApply(object(namespace, namespace)), Event::InitDone];
        let relisted_empty = [listed("b"), listed("b"), vec![Event::Init, Event::InitDone]].concat();
        let (cache, name) = (Cache::default(), || Box::new(|object: DynamicObject| object.metadata.name));

        let one_silent = vec![watch(Some("a"), listed("a")), watch(Some("b"), vec![Event::Init])];
        cache.clone().fill(Source(one_silent), name()).await;
        assert!(!*cache.0.synced.borrow());

        let both = vec![watch(Some("a"), listed("a")), watch(Some("b"), relisted_empty)];
        cache.clone().fill(Source(both), name()).await;
        assert!(*cache.0.synced.borrow());
        assert_eq!(cache.list(), [Arc::new("a".to_owned())]);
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

        cache.clone().fill(Source(vec![watch(None, events)]), Box::new(|object| object.metadata.name)).await;

        deleted.lock().sort();
        assert_eq!(*deleted.lock(), ["a/gone", "ab/other"]);
        assert_eq!(cache.in_namespace("a"), [Arc::new("kept".to_owned())]);
    }
}
