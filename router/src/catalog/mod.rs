//! What the router knows of the cluster: functions, their versions and aliases, and the routes that lead to them.

mod callables;
mod cors;
mod function;
mod guard;
mod invocation;
mod publication;

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use arc_swap::ArcSwap;
use fissile_crds::{
    FunctionReference, HttpTrigger, HttpTriggerStatus, Problem, Resolved, Validate,
    labels::SHARED_WITH,
    routes::{Route, RouteTable},
};
use fissile_wire::Uid;
use kube::{ResourceExt, api::ObjectMeta};
use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;

pub use self::cors::Cors;
pub(crate) use self::{
    callables::CallableKey,
    function::Function,
    guard::{Denial, Guard, GuardedRoutes},
};
use self::{callables::Callables, publication::Publication};

/// `namespace/name`.
pub type Key = Arc<str>;

pub fn key(namespace: &str, name: &str) -> Key {
    format!("{namespace}/{name}").into()
}

#[derive(Default)]
pub struct Catalog {
    /// Looked up for each call, so that a change to a Function rebuilds no table.
    callables: RwLock<Callables>,
    triggers: Mutex<Triggers>,
    table: ArcSwap<RouteTable<Target>>,
    stale: Notify,
    complete: AtomicBool,
}

#[derive(Default)]
struct Triggers {
    valid: HashMap<Key, Trigger>,
    default_hosts: HashMap<String, String>,
    publication: Publication,
}

struct Trigger {
    /// The part of the object that matters here, as JSON, which is a fraction of its size in memory.
    source: Box<[u8]>,
    route: Arc<Route>,
    uid: Option<Uid>,
    reference: FunctionReference,
    options: Arc<RouteOptions>,
}

pub(crate) struct Target {
    /// `None` for a guarded route whose function is missing. It stays, or an open route beside it would get its calls.
    pub functions: Option<Resolved<CallableKey>>,
    pub options: Arc<RouteOptions>,
    /// Guarded routes to the same functions, which no path of this one may lead around.
    pub beside: Box<[Arc<GuardedRoutes>]>,
}

#[derive(Clone)]
pub(crate) struct RouteOptions {
    /// The trigger's.
    pub name: Box<str>,
    pub pattern: Arc<str>,
    pub keep_prefix: bool,
    pub is_asynchronous: bool,
    pub cors: Option<Cors>,
    pub guard: Option<Arc<Guard>>,
    /// The trigger, if its calls are split: their answers are counted for a canary.
    pub weighted: Option<Uid>,
}

impl Catalog {
    /// A trigger that is not valid is not served. Its status tells its owner why.
    pub fn put_trigger(&self, object: HttpTrigger) {
        let ObjectMeta { name, namespace, uid, creation_timestamp, generation, mut annotations, .. } = object.metadata;
        let key = key(namespace.as_deref().unwrap_or_default(), name.as_deref().unwrap_or_default());
        annotations.iter_mut().for_each(|all| all.retain(|name, _| name == SHARED_WITH));
        let metadata =
            ObjectMeta { name, namespace, uid, creation_timestamp, generation, annotations, ..ObjectMeta::default() };
        let status = object.status.map(|it| HttpTriggerStatus {
            route: it.route,
            route_since: it.route_since,
            ..Default::default()
        });
        let object = HttpTrigger { metadata, spec: object.spec, status };
        let source = serde_json::to_vec(&object).unwrap_or_default();
        let mut triggers = self.triggers.lock();
        if triggers.valid.get(&key).is_none_or(|known| *known.source != source) {
            triggers.parse(key, object, source.into());
            self.stale.notify_one();
        }
    }

    pub fn remove_trigger(&self, key: &str) {
        if self.triggers.lock().set(key.into(), None) {
            self.stale.notify_one();
        }
    }

    pub fn trigger_keys(&self) -> Vec<Key> {
        self.triggers.lock().valid.keys().cloned().collect()
    }

    pub fn set_default_host(&self, namespace: &str, host: Option<&str>) {
        let mut triggers = self.triggers.lock();
        let previous = match host {
            Some(host) => triggers.default_hosts.insert(namespace.to_owned(), host.to_owned()),
            None => triggers.default_hosts.remove(namespace),
        };
        if previous.as_deref() == host {
            return;
        }
        let affected: Vec<_> = triggers.valid.extract_if(|_, trigger| trigger.route.namespace == namespace).collect();
        triggers.publication.start_over();
        for (key, Trigger { source, .. }) in affected {
            if let Ok(object) = serde_json::from_slice(&source) {
                triggers.parse(key, object, source);
            }
        }
        self.stale.notify_one();
    }

    pub fn namespaces_with_default_host(&self) -> Vec<Key> {
        self.triggers.lock().default_hosts.keys().map(|namespace| namespace.as_str().into()).collect()
    }

    /// Resolves once a change calls for [`publish`](Self::publish).
    pub async fn changed(&self) {
        self.stale.notified().await;
    }

    /// Serves the routes as they now are. The first call declares that all objects have been read.
    pub fn publish(&self) {
        let Triggers { valid, publication, .. } = &mut *self.triggers.lock();
        self.table.store(Arc::new(publication.table(valid, &self.callables.read())));
        self.complete.store(true, Ordering::Release);
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.complete.load(Ordering::Acquire)
    }

    pub(crate) fn table(&self) -> arc_swap::Guard<Arc<RouteTable<Target>>> {
        self.table.load()
    }
}

impl Triggers {
    /// Whether there was such a trigger before.
    fn set(&mut self, key: Key, new: Option<Trigger>) -> bool {
        let old = self.valid.remove(&key);
        self.publication.note(&key, old.as_ref(), new.as_ref());
        self.valid.extend(new.map(|trigger| (key, trigger)));
        old.is_some()
    }

    fn parse(&mut self, key: Key, object: HttpTrigger, source: Box<[u8]>) {
        let default_host = object.metadata.namespace.as_ref().and_then(|namespace| self.default_hosts.get(namespace));
        let route = match &object.validate()[..] {
            [] => Route::new(&object, default_host.map(String::as_str)).map_err(|problem| problem.to_string()),
            problems => Err(Problem::join(problems)),
        };
        match route {
            Ok(route) => {
                let earlier_guard = self.valid.get(&key).and_then(|earlier| earlier.options.guard.as_deref());
                let options = Arc::new(RouteOptions {
                    name: object.name_any().into(),
                    pattern: route.path.as_str().into(),
                    keep_prefix: object.spec.keep_prefix,
                    is_asynchronous: object.spec.invocation_mode == "async",
                    cors: object.spec.cors_config.as_ref().map(|config| Cors::new(config, route.methods)),
                    guard: Guard::new(&object, earlier_guard).map(Arc::new),
                    weighted: None,
                });
                let (uid, reference) = (object.uid().map(Uid::from), object.spec.functionref);
                self.set(key, Some(Trigger { source, route: Arc::new(route), uid, reference, options }));
            }
            Err(problem) => {
                tracing::warn!(trigger = %key, problem, "not serving a trigger");
                self.set(key, None);
            }
        }
    }
}
