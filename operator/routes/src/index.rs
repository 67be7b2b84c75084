//! Every replica's view of all routes: which are served, and why the others are not.

use std::{collections::HashMap, sync::Arc, time::Duration};

use fissile_context::{Context, ReadinessHold};
use fissile_controller::{Key, Queue};
use fissile_crds::{
    FunctionReference, HttpTrigger, Unresolved, Validate, Verdict, is_host, labels,
    reasons::INVALID_SPEC,
    routes::{Route, RouteTable},
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::ResourceExt;
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};

/// A rebuild is followed by a rest this many times as long. So a burst of changes is taken in a few
/// batches, and costs a bounded share of one core however many routes there are.
const REST_FACTOR: u32 = 9;

#[derive(Clone, Default)]
pub struct Index {
    current: Arc<Mutex<Arc<Snapshot>>>,
    /// Triggers whose status may be out of date.
    pub(crate) changed: Queue,
}

#[derive(Default)]
struct Snapshot {
    table: Arc<RouteTable<()>>,
    statuses: HashMap<Key, RouteStatus>,
}

/// How one version of a trigger fares among all the others.
#[derive(Clone)]
pub(crate) struct RouteStatus {
    parsed: Arc<Parsed>,
    /// `None` while it gets all the calls that it asks for.
    refusal: Option<Verdict>,
}

/// The part that depends on no other object, and so is worked out once.
struct Parsed {
    version: Version,
    default_host: Option<String>,
    route: Result<Arc<Route>, Verdict>,
}

/// All of a trigger that its route depends on.
#[derive(PartialEq)]
struct Version {
    uid: Option<String>,
    generation: Option<i64>,
    shared_with: Option<String>,
    route_since: Option<MicroTime>,
}

impl Version {
    fn of(trigger: &HttpTrigger) -> Self {
        Self {
            uid: trigger.metadata.uid.clone(),
            generation: trigger.metadata.generation,
            shared_with: trigger.annotations().get(labels::SHARED_WITH).cloned(),
            route_since: trigger.status.as_ref().and_then(|status| status.route_since.clone()),
        }
    }
}

impl Index {
    /// The routes that are served.
    pub fn table(&self) -> Arc<RouteTable<()>> {
        self.current.lock().table.clone()
    }

    /// `None` until this version has been taken in, which queues it in `changed`.
    pub(crate) fn route_status(&self, trigger: &HttpTrigger) -> Option<RouteStatus> {
        let key = Key::of(trigger);
        self.current.lock().statuses.get(&key).filter(|route_status| route_status.parsed.is_of(trigger)).cloned()
    }

    pub(crate) async fn follow(&self, context: &Arc<Context>, hold: ReadinessHold) -> anyhow::Result<()> {
        let (stale, mut hold) = (watch_inputs(context), Some(hold));
        loop {
            let (context, index) = (context.clone(), self.clone());
            let took = tokio::task::spawn_blocking(move || index.rebuild(&context)).await?;
            hold.take();
            sleep(took * REST_FACTOR).await;
            stale.notified().await;
        }
    }

    fn rebuild(&self, context: &Context) -> Duration {
        let (started, caches, old) = (Instant::now(), &context.caches, self.current.lock().clone());
        let new = Arc::new(old.next(
            &caches.http_triggers.list(),
            |namespace| caches.namespace(namespace).annotations.get(labels::DEFAULT_HOST).cloned(),
            |namespace, reference| reference.resolve(&caches.callables(namespace)).err(),
        ));
        *self.current.lock() = new.clone();
        new.changes_since(&old).for_each(|key| self.changed.add(key.clone()));
        // A rebuild that was held up, as in a frozen process, must not be paid for with a long silence.
        started.elapsed().min(Duration::from_millis(200))
    }
}

/// Signals every change that can move a route. Most status writes cannot.
fn watch_inputs(context: &Context) -> Arc<Notify> {
    let stale = Arc::new(Notify::new());
    let signal = || {
        let stale = stale.clone();
        move |matters: bool| {
            if matters {
                stale.notify_one();
            }
        }
    };
    let [on_trigger, on_function, on_version, on_alias, on_namespace] = [(); 5].map(|()| signal());
    context.caches.http_triggers.on_change(move |change| {
        let [old, new] = [change.old, change.new].map(|it| it.map(|it| Version::of(it)));
        on_trigger(old != new);
    });
    context.caches.functions.on_change(move |change| on_function(change.old.is_some() != change.new.is_some()));
    context.caches.versions.on_change(move |change| on_version(change.old.is_some() != change.new.is_some()));
    context.caches.aliases.on_change(move |_| on_alias(true));
    context.caches.namespaces.on_change(move |change| {
        let [old, new] = [change.old, change.new].map(|it| it.and_then(|it| it.annotations.get(labels::DEFAULT_HOST)));
        on_namespace(old != new);
    });
    stale
}

impl Snapshot {
    fn next(
        &self,
        triggers: &[Arc<HttpTrigger>],
        default_host: impl Fn(&str) -> Option<String>,
        why_unresolved: impl Fn(&str, &FunctionReference) -> Option<Unresolved>,
    ) -> Self {
        let mut statuses = HashMap::with_capacity(triggers.len());
        for trigger in triggers {
            let key = Key::of(&**trigger);
            let default_host = default_host(&key.namespace);
            let known = self.statuses.get(&key).map(|route_status| &route_status.parsed);
            let parsed = match known.filter(|known| known.is_of(trigger) && known.default_host == default_host) {
                Some(known) => known.clone(),
                None => Arc::new(Parsed::new(trigger, default_host)),
            };
            let unresolved = || why_unresolved(&key.namespace, &trigger.spec.functionref).map(Verdict::from);
            let refusal = parsed.route.clone().err().or_else(unresolved);
            statuses.insert(key, RouteStatus { parsed, refusal });
        }
        let served = statuses.values().filter(|route_status| route_status.refusal.is_none());
        let table = RouteTable::new(served.filter_map(|route_status| Some((route_status.route()?.clone(), ()))));
        for route_status in statuses.values_mut().filter(|route_status| route_status.refusal.is_none()) {
            route_status.refusal =
                route_status.route().and_then(|route| refusal_in(&table, route, &route_status.parsed));
        }
        Self { table: Arc::new(table), statuses }
    }

    fn changes_since<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = &'a Key> {
        let is_same = |a: &RouteStatus, b: &RouteStatus| Arc::ptr_eq(&a.parsed, &b.parsed) && a.refusal == b.refusal;
        let changed =
            self.statuses.iter().filter(move |(key, new)| !old.statuses.get(key).is_some_and(|old| is_same(old, new)));
        changed.map(|(key, _)| key)
    }
}

fn refusal_in(table: &RouteTable<()>, route: &Route, parsed: &Parsed) -> Option<Verdict> {
    if route.methods.is_empty() {
        return Some(Verdict::no("NoMethods", "spec.methods is empty, so nothing matches; list a method such as GET"));
    }
    if let Some(host) = route.host.as_ref().filter(|host| parsed.default_host.is_some() && !is_host(host)) {
        let message = format!(
            "the namespace's {} annotation is {host:?}, which no request can match; write a DNS name",
            labels::DEFAULT_HOST
        );
        return Some(Verdict::no("InvalidDefaultHost", message));
    }
    table.conflict(route).map(|conflict| Verdict::no("RouteConflict", conflict.to_string()))
}

impl RouteStatus {
    /// `None` if the spec is invalid.
    pub fn route(&self) -> Option<&Arc<Route>> {
        self.parsed.route.as_ref().ok()
    }

    pub fn admitted(&self) -> Verdict {
        self.refusal.clone().unwrap_or_else(|| Verdict::yes("RouteAdmitted", "the routers serve this route"))
    }
}

impl Parsed {
    fn new(trigger: &HttpTrigger, default_host: Option<String>) -> Self {
        let problems = trigger.validate();
        let route = match Verdict::from_problems(&problems) {
            Some(invalid) => Err(Verdict { reason: reason_for(&problems[0].field), ..invalid }),
            None => Route::new(trigger, default_host.as_deref())
                .map(Arc::new)
                .map_err(|problem| Verdict::no(reason_for(&problem.field), problem.to_string())),
        };
        Self { version: Version::of(trigger), default_host, route }
    }

    fn is_of(&self, trigger: &HttpTrigger) -> bool {
        self.version == Version::of(trigger)
    }
}

fn reason_for(field: &str) -> &'static str {
    match field.split('.').nth(1) {
        Some("relativeurl" | "prefix") => "InvalidRouteTemplate",
        Some("corsConfig") => "InvalidCorsConfig",
        Some("ingressconfig" | "routeConfig") => "InvalidIngressConfig",
        _ => INVALID_SPEC,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn trigger(namespace: &str, name: &str, path: &str) -> Arc<HttpTrigger> {
        let spec = json!({ "functionref": { "type": "name", "name": name }, "relativeurl": path, "method": "GET" });
        let metadata = json!({ "namespace": namespace, "name": name, "uid": name, "generation": 1 });
        serde_json::from_value(json!({ "metadata": metadata, "spec": spec })).unwrap()
    }

    fn reason(snapshot: &Snapshot, namespace: &str, name: &str) -> &'static str {
        snapshot.statuses[&Key::new(namespace, name)].admitted().reason
    }

    #[test]
    fn only_a_served_route_can_win_a_conflict() {
        let triggers = [trigger("n", "a", "/same"), trigger("n", "b", "/same"), trigger("n", "bad", "/{")];
        let both = Snapshot::default().next(&triggers, |_| None, |_, _| None);
        assert_eq!(
            ["a", "b", "bad"].map(|name| reason(&both, "n", name)),
            ["RouteAdmitted", "RouteConflict", "InvalidRouteTemplate"]
        );
        assert!(both.statuses[&Key::new("n", "b")].admitted().message.contains("n/a"));

        let one =
            both.next(&triggers, |_| None, |_, called| (called.name == "a").then(|| Unresolved::NotFound("a".into())));
        assert_eq!(["a", "b"].map(|name| reason(&one, "n", name)), ["FunctionNotFound", "RouteAdmitted"]);
    }

    #[test]
    fn default_hosts_keep_the_same_manifests_apart() {
        let triggers = ["production", "staging", "typo"].map(|namespace| trigger(namespace, "a", "/same"));
        let host =
            |namespace: &str| Some(if namespace == "typo" { "https://x".into() } else { format!("{namespace}.test") });
        let snapshot = Snapshot::default().next(&triggers, host, |_, _| None);
        let reasons = ["production", "staging", "typo"].map(|namespace| reason(&snapshot, namespace, "a"));
        assert_eq!(reasons, ["RouteAdmitted", "RouteAdmitted", "InvalidDefaultHost"]);
    }

    #[test]
    fn one_new_route_among_many_queues_only_itself_and_its_loser() {
        let mut triggers: Vec<_> =
            (0..10_000).map(|n| trigger("n", &format!("t{n}"), &format!("/t{n}/{{id}}"))).collect();
        let before = Snapshot::default().next(&triggers, |_| None, |_, _| None);
        triggers.push(trigger("n", "a", "/t7/{other}"));
        let after = before.next(&triggers, |_| None, |_, _| None);
        let mut changed: Vec<_> = after.changes_since(&before).map(Key::to_string).collect();
        changed.sort();
        assert_eq!(changed, ["n/a", "n/t7"]);
    }
}
