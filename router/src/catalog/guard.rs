//! A trigger's `auth` and `rateLimit`, and the other routes that must not lead around them.

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use fissile_crds::{HttpTrigger, LimitedBy, routes::Route};
use fissile_wire::{access::KeySource, limits::Limit};
use kube::ResourceExt;

use super::{Key, Trigger, key};
use crate::{access::Provider, limits::limit};

pub struct Guard {
    pub api_keys: Option<KeySource>,
    pub provider: Option<Provider>,
    pub limit: Option<(Limit, LimitedBy)>,
    /// They outlive an edit of the trigger.
    refusals: Arc<[AtomicU64; Denial::ALL.len()]>,
}

#[derive(Clone, Copy)]
pub enum Denial {
    Unauthorized,
    KeysUnavailable,
    RateLimited,
}

impl Denial {
    const ALL: [Self; 3] = [Self::Unauthorized, Self::KeysUnavailable, Self::RateLimited];

    /// The `reason` in an answer and in metrics.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Unauthorized => "unauthorized",
            Self::KeysUnavailable => "keys_unavailable",
            Self::RateLimited => "rate_limited",
        }
    }
}

impl Guard {
    /// `None` for a route that is open to all.
    pub(super) fn new(trigger: &HttpTrigger, previous: Option<&Self>) -> Option<Self> {
        let (namespace, auth) = (trigger.namespace().unwrap_or_default(), trigger.spec.auth.as_deref());
        let limit = trigger.spec.rate_limit.as_deref().map(|given| {
            let name = format!("{namespace}/{}/{}/{}", trigger.name_any(), trigger.uid().unwrap_or_default(), given.by);
            (limit(&name, given.per_second(), given.burst()), given.by())
        });
        (auth.is_some() || limit.is_some()).then(|| Self {
            api_keys: auth.and_then(|it| it.api_keys.as_ref()).map(|it| KeySource::of_secret(&namespace, &it.secret)),
            provider: auth.and_then(|it| it.jwt.as_ref()).map(Provider::new),
            limit,
            refusals: previous.map(|previous| previous.refusals.clone()).unwrap_or_default(),
        })
    }

    pub fn asks_for_credentials(&self) -> bool {
        self.api_keys.is_some() || self.provider.is_some()
    }

    pub fn count(&self, denial: Denial) {
        self.refusals[denial as usize].fetch_add(1, Ordering::Relaxed);
    }

    pub fn refusals(&self) -> [(&'static str, u64); 3] {
        Denial::ALL.map(|denial| (denial.reason(), self.refusals[denial as usize].load(Ordering::Relaxed)))
    }
}

/// The guarded routes that lead to one function.
#[derive(Default)]
pub struct GuardedRoutes {
    pub triggers: HashSet<String>,
    /// The segments of their paths, by their lower case.
    pub segments: HashMap<String, String>,
    /// Those that are prefixes and ask for credentials.
    pub prefixes: Vec<(Arc<Route>, Arc<Guard>)>,
}

/// By the namespace and the name of the function.
pub(super) struct GuardIndex(HashMap<Key, Arc<GuardedRoutes>>);

impl GuardIndex {
    pub fn new<'a>(triggers: impl Iterator<Item = &'a Trigger>) -> Self {
        let mut all = HashMap::<_, GuardedRoutes>::new();
        for Trigger { route, reference, options, .. } in triggers.filter(|trigger| trigger.options.guard.is_some()) {
            for (function, _) in reference.targets() {
                let routes = all.entry(key(&route.namespace, function)).or_default();
                routes.triggers.insert(route.name.clone());
                let guard = options.guard.clone().filter(|guard| route.is_prefix && guard.asks_for_credentials());
                routes.prefixes.extend(guard.map(|guard| (route.clone(), guard)));
                routes.segments.extend(route.path.split('/').map(|segment| (segment.to_lowercase(), segment.into())));
            }
        }
        Self(all.into_iter().map(|(function, routes)| (function, Arc::new(routes))).collect())
    }

    /// Those that a caller of this route could reach by choosing its path.
    pub fn beside(&self, Trigger { route, reference, .. }: &Trigger) -> Box<[Arc<GuardedRoutes>]> {
        let has_free_path = route.is_prefix || route.path.contains('{');
        let functions = reference.targets().filter(|_| has_free_path);
        let guarded = functions.filter_map(|(function, _)| self.0.get(&key(&route.namespace, function)));
        guarded.filter(|routes| routes.triggers.iter().any(|name| *name != route.name)).cloned().collect()
    }
}
