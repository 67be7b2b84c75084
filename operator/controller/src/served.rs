//! The namespaces that are served now.
//!
//! A limited install has no rights beyond them, so each cache watches them one by one, and a namespace can come and go
//! while the operator runs:
//!
//! ```text
//!  (not served) --join--> Joining --every cache has listed it--> Served
//!        ^                                                          | leave
//!        +--- every cache has forgotten it <--- Leaving <-----------+
//! ```
//!
//! While it joins or leaves, the caches disagree about it: a version could seem unused, or a Package missing. So no
//! controller makes a pass there until that is over.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use tokio_util::{
    sync::CancellationToken,
    task::{TaskTracker, task_tracker::TaskTrackerToken},
};

#[derive(Clone)]
pub struct Served(Option<Arc<Mutex<Limited>>>);

#[derive(Default)]
struct Limited {
    members: BTreeMap<String, Member>,
    caches: Vec<Box<dyn Fn(Assignment) + Send>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Joining,
    Served,
    Leaving,
}

#[derive(Clone)]
struct Member {
    phase: Phase,
    left: CancellationToken,
    listings: TaskTracker,
    watches: TaskTracker,
    passes: TaskTracker,
}

/// Asks a cache to watch one namespace, or with `None` all. The cache drops it when it has forgotten the namespace.
#[derive(Default)]
pub(crate) struct Assignment {
    pub namespace: Option<String>,
    pub left: CancellationToken,
    /// To be cleared after the first whole list.
    pub until_listed: Vec<TaskTrackerToken>,
    _until_forgotten: Option<TaskTrackerToken>,
}

/// Keeps a namespace in the caches for as long as a controller's pass lasts.
pub struct Pass {
    _token: Option<TaskTrackerToken>,
}

impl Assignment {
    pub fn lasting(namespace: Option<String>) -> Self {
        Self { namespace, ..Self::default() }
    }
}

impl Member {
    fn new(phase: Phase) -> Self {
        let [listings, watches, passes] = std::array::from_fn(|_| {
            let tracker = TaskTracker::new();
            tracker.close();
            tracker
        });
        Self { phase, left: CancellationToken::new(), listings, watches, passes }
    }

    fn assignment(&self, namespace: &str) -> Assignment {
        Assignment {
            namespace: Some(namespace.to_owned()),
            left: self.left.clone(),
            until_listed: vec![self.listings.token()],
            _until_forgotten: Some(self.watches.token()),
        }
    }
}

impl Served {
    pub fn all() -> Self {
        Self(None)
    }

    /// For the start, when controllers wait for their caches in any case.
    pub fn only(namespaces: impl IntoIterator<Item = String>) -> Self {
        let members = namespaces.into_iter().map(|name| (name, Member::new(Phase::Served))).collect();
        Self(Some(Arc::new(Mutex::new(Limited { members, caches: Vec::new() }))))
    }

    pub(crate) fn is_limited(&self) -> bool {
        self.0.is_some()
    }

    /// Whether the caches hold all of this namespace. Only then does an object that is not in them not exist.
    pub fn contains(&self, namespace: &str) -> bool {
        !self.is_limited() || self.phase(namespace) == Some(Phase::Served)
    }

    fn phase(&self, namespace: &str) -> Option<Phase> {
        Some(self.0.as_ref()?.lock().members.get(namespace)?.phase)
    }

    /// Calls `watch` at once for what is served, and later for each namespace that joins.
    pub(crate) fn assign(&self, watch: impl Fn(Assignment) + Send + 'static) {
        let Some(limited) = &self.0 else { return watch(Assignment::lasting(None)) };
        let mut limited = limited.lock();
        limited.members.iter().for_each(|(name, member)| watch(member.assignment(name)));
        limited.caches.push(Box::new(watch));
    }

    /// `None` while the namespace joins or leaves.
    pub fn begin_pass(&self, namespace: &str) -> Option<Pass> {
        let limited = self.0.as_ref().map(|limited| limited.lock());
        match limited.as_ref().and_then(|limited| limited.members.get(namespace)) {
            None => Some(Pass { _token: None }),
            Some(member) => (member.phase == Phase::Served).then(|| Pass { _token: Some(member.passes.token()) }),
        }
    }

    /// Returns once every cache has listed the namespace. If this or [`Self::leave`] is cancelled, either may follow.
    pub async fn join(&self, namespace: &str) {
        let Some(limited) = &self.0 else { return };
        if self.phase(namespace) == Some(Phase::Leaving) {
            self.leave(namespace).await;
        }
        let member = {
            let Limited { members, caches } = &mut *limited.lock();
            let begin = || {
                let member = Member::new(Phase::Joining);
                caches.iter().for_each(|watch| watch(member.assignment(namespace)));
                member
            };
            members.entry(namespace.to_owned()).or_insert_with(begin).clone()
        };
        member.listings.wait().await;
        self.set_phase(namespace, Phase::Served);
    }

    /// Returns once every cache has forgotten the namespace.
    pub async fn leave(&self, namespace: &str) {
        let Some((limited, member)) = self.0.as_ref().zip(self.set_phase(namespace, Phase::Leaving)) else { return };
        member.passes.wait().await;
        member.left.cancel();
        member.watches.wait().await;
        limited.lock().members.remove(namespace);
    }

    fn set_phase(&self, namespace: &str, phase: Phase) -> Option<Member> {
        let mut limited = self.0.as_ref()?.lock();
        let member = limited.members.get_mut(namespace)?;
        member.phase = phase;
        Some(member.clone())
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    /// A cache that does nothing until the test does it.
    fn cache(served: &Served) -> Arc<Mutex<Vec<Assignment>>> {
        let given = Arc::<Mutex<Vec<Assignment>>>::default();
        let noted = given.clone();
        served.assign(move |assignment| noted.lock().push(assignment));
        given
    }

    #[test]
    fn a_namespace_has_no_pass_until_every_cache_has_listed_it() {
        let served = Served::only(["old".to_owned()]);
        let caches = [cache(&served), cache(&served)];
        for cache in &caches {
            assert!(served.join("new").now_or_never().is_none());
            assert!(!served.contains("new") && served.begin_pass("new").is_none());
            assert!(served.contains("old") && served.begin_pass("old").is_some());
            cache.lock()[1].until_listed.clear();
        }
        assert!(served.join("new").now_or_never().is_some());
        assert!(served.contains("new") && served.begin_pass("new").is_some());
        assert_eq!(caches[0].lock().len(), 2, "each attempt goes on with the same watch");
    }

    #[test]
    fn a_namespace_leaves_after_its_passes_and_gets_new_ones_when_it_is_forgotten() {
        let served = Served::only(["old".to_owned()]);
        let (cache, pass) = (cache(&served), served.begin_pass("old"));
        assert!(served.leave("old").now_or_never().is_none());
        assert!(!served.contains("old") && served.begin_pass("old").is_none());
        assert!(!cache.lock()[0].left.is_cancelled());

        drop(pass);
        assert!(served.leave("old").now_or_never().is_none());
        assert!(cache.lock().remove(0).left.is_cancelled());
        assert!(served.leave("old").now_or_never().is_some());
        assert!(!served.contains("old") && served.begin_pass("old").is_some());
    }
}
