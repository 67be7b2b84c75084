//! A pool of warm pods: who gets the next one, and how many to make.

mod prepared;
mod shared;

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use fissile_controller::Key;
use fissile_crds::{Isolation, Verdict, reasons::InProgress};
use fissile_process::Backoff;
use fissile_wire::{PodSetId, Uid, link::ToRouter, session::AgentAddress};
use tokio::time::Instant;

use super::{Effect, Fleet, pod::Pod, turns::Turns};
use crate::{
    desired::{PoolId, PoolSpec, Supply, Target},
    obstacle::{Obstacle, PodReason},
};

/// How long pods beyond a pool's size are kept for the next burst.
const SURPLUS_LIFETIME: Duration = Duration::from_secs(10);
/// How long a created pod may stay away from the watch before it is given up.
const UNSEEN_LIFETIME: Duration = Duration::from_secs(30);
const USUAL_START: Duration = Duration::from_secs(2);
const ANNOUNCED_PODS: usize = 32;

#[derive(Debug, Default)]
pub(super) struct Pool {
    /// The spec that its Environment has now.
    offered: Option<Arc<PoolSpec>>,
    /// The specs that targets bring along, which count while none is offered.
    brought: BTreeMap<PodSetId, Arc<PoolSpec>>,
    pub environment: Option<Key>,
    /// Pods that can take a load, now or once they have started. Oldest first.
    pub members: Vec<Uid>,
    pub loaded: HashSet<Uid>,
    /// The functions whose newest revision or fallback draws from here.
    pod_sets: HashSet<PodSetId>,
    pub rolling: Vec<PodSetId>,
    pub queue: Turns,
    /// The names of pods that were asked for and have not been seen yet.
    pub unseen: BTreeMap<Arc<str>, Instant>,
    /// The last thing that kept a pod from starting.
    pub trouble: Option<Obstacle>,
    /// The trouble, while it leaves the pool without a warm pod.
    pub obstacle: Option<Obstacle>,
    /// A pod is stuck in a way that waiting is unlikely to end.
    stuck: bool,
    failures: u32,
    paused_until: Option<Instant>,
    start_time: Option<Duration>,
    has_been_warm: bool,
    /// The weakest among the pods of a shared pool.
    isolation: Option<Isolation>,
    surplus_since: Option<Instant>,
    pub announced: Vec<AgentAddress>,
    pub has_ticked: bool,
    counts: PoolCounts,
    reported: Option<(PoolCounts, Option<Obstacle>, Option<Isolation>)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PoolCounts {
    pub size: u32,
    pub warm: u32,
    pub starting: u32,
    pub loaded: u32,
    /// Pods that functions are waiting for.
    pub owed: u32,
    /// Pods to create now.
    missing: u32,
}

/// An Environment's pools, as its status shows them.
#[derive(Clone, Debug, PartialEq)]
pub struct PoolSummary {
    pub ready: Verdict,
    pub isolation: Option<Isolation>,
    /// Of the Environment's own pool, but `loaded`, which covers all.
    pub counts: PoolCounts,
}

#[derive(Debug)]
pub struct Creation {
    pub pool: Arc<PoolSpec>,
    pub name: Arc<str>,
}

impl Pool {
    /// `None` for a template that nobody wants any more.
    pub fn spec(&self) -> Option<&Arc<PoolSpec>> {
        self.offered.as_ref().or_else(|| self.brought.values().next())
    }

    /// Why waiting for a pod is pointless for now.
    pub fn lasting_obstacle(&self, now: Instant) -> Option<&Obstacle> {
        self.obstacle.as_ref().filter(|_| self.stuck || (self.is_paused(now) && self.counts.starting == 0))
    }

    /// A pod has begun to listen, this long after it was created if that was seen.
    pub fn started(&mut self, took: Option<Duration>) {
        (self.trouble, self.failures, self.paused_until, self.has_been_warm) = (None, 0, None, true);
        self.start_time =
            took.map(|took| self.start_time.map_or(took, |usual| (usual * 3 + took) / 4)).or(self.start_time);
    }

    /// A pod was refused, or ended before it was warm.
    pub fn failed(&mut self, why: Obstacle, now: Instant) {
        if !self.is_paused(now) {
            self.failures += 1;
            self.paused_until =
                Some(now + Backoff::new(Duration::from_secs(2), Duration::from_secs(30)).after(self.failures));
        }
        self.note(why);
    }

    pub fn note(&mut self, why: Obstacle) {
        if self.trouble.as_ref().is_none_or(|known| why.is_news_after(known)) {
            self.trouble = Some(why);
        }
    }

    fn is_paused(&self, now: Instant) -> bool {
        self.paused_until.is_some_and(|until| now < until)
    }
}

impl Fleet {
    pub(super) fn offer_pool(&mut self, spec: Arc<PoolSpec>) {
        let pool = self.pool(&spec.id);
        pool.environment = Some(spec.environment.clone());
        pool.offered = Some(spec);
    }

    /// Its warm pods go. Its loaded ones stay until their functions have moved on.
    pub(super) fn withdraw_pool(&mut self, id: &PoolId) {
        self.pool(id).offered = None;
    }

    pub(super) fn join_pool(&mut self, pod_set: &PodSetId, target: &Target) {
        let Some(pool) = target.pool().map(|id| self.pool(id)) else { return };
        pool.pod_sets.insert(pod_set.clone());
        if let Supply::OwnPool(spec) = &target.supply {
            pool.environment = Some(spec.environment.clone());
            pool.brought.insert(pod_set.clone(), spec.clone());
        }
    }

    pub(super) fn leave_pool(&mut self, pod_set: &PodSetId, target: &Target) {
        let Some(pool) = target.pool().map(|id| self.pool(id)) else { return };
        pool.pod_sets.remove(pod_set);
        pool.brought.remove(pod_set);
    }

    /// The pods to create for an Environment. They count as starting from now on, so report a
    /// failure with [`Fact::NotCreated`](super::Fact::NotCreated).
    pub fn take_creations(&mut self, environment: &Key, mut name: impl FnMut() -> String) -> Vec<Creation> {
        let mut creations = Vec::new();
        for (id, pool) in self.pools.iter_mut().filter(|(_, pool)| pool.environment.as_ref() == Some(environment)) {
            let Some(spec) = pool.spec().cloned() else { continue };
            for _ in 0..std::mem::take(&mut pool.counts.missing) {
                let name = Arc::<str>::from(name());
                pool.unseen.insert(name.clone(), self.now);
                creations.push(Creation { pool: spec.clone(), name });
                self.unsettled_pools.insert(id.clone());
            }
        }
        creations
    }

    /// Without a `refusal`, the API server could not be reached, which is no fault of the pool's.
    pub(super) fn not_created(&mut self, creation: &Creation, refusal: Option<Obstacle>) {
        let now = self.now;
        let pool = self.pool(&creation.pool.id);
        pool.unseen.remove(&creation.name);
        match refusal {
            Some(why) => pool.failed(why, now),
            None => pool.paused_until = Some(now + Duration::from_secs(1)),
        }
    }

    pub fn pool_summary(&self, environment: &Key, id: &PoolId) -> Option<PoolSummary> {
        let pool = self.pools.get(id)?;
        let all = self.pools.values().filter(|pool| pool.environment.as_ref() == Some(environment));
        // A slow refill is no fault while warm pods are left.
        let ready =
            match pool.trouble.as_ref().filter(|it| it.reason != PodReason::PodStarting || pool.counts.warm == 0) {
                Some(trouble) => trouble.verdict(),
                None if pool.counts.size == 0 => {
                    Verdict::yes("OnDemand", "there is no pool; pods are made when calls wait")
                }
                None if pool.has_been_warm => Verdict::yes("PoolReady", "the pool is kept warm"),
                None => Verdict::no(InProgress::PoolWarming, "the first pod is starting"),
            };
        Some(PoolSummary {
            ready,
            isolation: pool.isolation,
            counts: PoolCounts { loaded: all.map(|pool| pool.counts.loaded).sum(), ..pool.counts },
        })
    }

    pub(super) fn can_supply(&self, target: &Target) -> bool {
        target.pool().is_none_or(|id| self.pools.get(id).is_some_and(|pool| pool.spec().is_some()))
    }

    /// How long it takes to get an empty pod now.
    pub(super) fn supply_time(&self, target: &Target) -> Duration {
        match target.pool().and_then(|id| self.pools.get(id)) {
            Some(pool) if self.members(pool).any(Pod::is_warm) => Duration::ZERO,
            pool => pool.and_then(|pool| pool.start_time).unwrap_or(USUAL_START),
        }
    }

    fn members<'a>(&'a self, pool: &'a Pool) -> impl DoubleEndedIterator<Item = &'a Pod> + Clone {
        pool.members.iter().filter_map(|uid| self.pods.get(uid))
    }

    pub(super) fn settle_pool(&mut self, id: &PoolId) {
        self.hand_out(id);
        let Some(mut pool) = self.pools.remove(id) else { return };
        let surplus = self.take_stock(&mut pool);
        self.report_pool(id, &mut pool);
        let in_use = !(pool.members.is_empty() && pool.loaded.is_empty() && pool.pod_sets.is_empty());
        if pool.spec().is_some() || in_use {
            self.pools.insert(id.clone(), pool);
        }
        surplus.iter().for_each(|pod| self.retire(pod));
    }

    /// Gives warm pods to the waiting functions, one each in turn and those with no pod first.
    fn hand_out(&mut self, id: &PoolId) {
        while let Some((pod_set, pod, target, since)) = self.next_turn(id) {
            self.pool(id).queue.set(&pod_set, 0);
            self.start_load(&pod, &target, since);
            // What the function is worth changes as the pool empties. It queues again if it wants more.
            self.unsettled_pod_sets.remove(&pod_set);
            self.settle_pod_set(&pod_set);
        }
    }

    fn next_turn(&self, id: &PoolId) -> Option<(PodSetId, Uid, Arc<Target>, Instant)> {
        let pool = self.pools.get(id)?;
        let warm: Vec<_> = self.members(pool).filter(|pod| pod.takes_loads()).collect();
        if warm.is_empty() {
            return None;
        }
        let mut turns = pool.queue.in_order().filter_map(|pod_set| {
            let need = self.pod_sets.get(pod_set)?.needs.iter().find(|need| need.target.pool() == Some(id))?;
            let load = need.target.load.as_ref()?;
            Some((pod_set, need, warm.iter().filter(|pod| pod.can_take(load)).min_by_key(|pod| pod.rank_for(load))?))
        });
        let urgent = turns.clone().find(|(_, need, _)| need.urgent);
        let (pod_set, need, pod) = urgent.or_else(|| turns.next())?;
        Some((pod_set.clone(), pod.view.uid.clone(), need.target.clone(), need.since))
    }

    /// Counts the pool, and gives the pods that it can do without.
    fn take_stock(&self, pool: &mut Pool) -> Vec<Uid> {
        let (now, owed) = (self.now, pool.queue.owed());
        pool.unseen.retain(|_, since| now - *since < UNSEEN_LIFETIME);
        let (size, shared) = pool.spec().map_or((0, false), |spec| (spec.size, spec.shared));
        let members: Vec<_> = pool.members.iter().filter_map(|uid| self.pods.get(uid)).collect();
        // After an upgrade, warm pods with the old agent serve until new ones are warm.
        let (mut passed_over, mut current): (Vec<&Pod>, Vec<&Pod>) =
            members.iter().partition(|pod| pod.view.outdated && !shared);
        // A pod that cannot serve is no supply. Only so many are made up for, since their successors may fail alike.
        let is_useless = |pod: &mut &Pod| pod.has_fallen_silent() || (pool.has_been_warm && pod.is_stuck_on_its_node());
        passed_over.extend(current.extract_if(.., is_useless).take(size.max(1) as usize));
        let warm = current.iter().filter(|pod| pod.is_warm()).count() as u32;
        let supply = (current.len() + pool.unseen.len()) as u32;
        let starting = supply - warm;
        if shared {
            pool.isolation = shared::isolation(pool.isolation, &current);
        }
        let goal = match (pool.spec(), shared) {
            (None, _) => 0,
            (_, true) if pool.isolation != Some(Isolation::SharedProcess) => self.shared_goal(pool, size, &current),
            // One process cannot hold two revisions of a function.
            (_, true) if owed > 0 => warm + 1,
            // Pods that only refill the pool would take the node's CPU from those that calls wait for.
            _ => size.max(owed),
        };

        let trouble = members.iter().filter(|pod| !pod.is_warm()).find_map(|pod| pod.trouble(now));
        pool.stuck = members.iter().any(|pod| pod.view.stuck.is_some());
        match trouble {
            Some(trouble) => pool.note(trouble),
            None if size > 0 && warm >= goal => pool.trouble = None,
            None => {}
        }
        // After a failure, one pod finds out whether it still holds.
        let room = if pool.is_paused(now) {
            0
        } else if pool.failures > 0 {
            1
        } else {
            self.most_starting
        };
        let missing = goal.saturating_sub(supply).min(room.saturating_sub(starting));
        let all_warm = members.iter().filter(|pod| pod.takes_loads()).count() as u32;
        pool.counts = PoolCounts { size, warm: all_warm, starting, loaded: pool.loaded.len() as u32, owed, missing };

        let extra = (current.len() as u32).saturating_sub(goal);
        pool.surplus_since = pool.surplus_since.or(Some(now)).filter(|_| extra > 0);
        let is_withdrawn = pool.spec().is_none();
        let is_due = is_withdrawn || pool.surplus_since.is_some_and(|since| now - since >= SURPLUS_LIFETIME);
        let unused = current.iter().rev().filter(|pod| pod.is_unused()).take(if is_due { extra as usize } else { 0 });
        let is_replaced = |pod: &Pod| match pod.view.outdated && !shared {
            true => warm >= size || !pod.is_warm(),
            // A silent pod may be serving routers that still reach it.
            false => warm >= goal && !pod.has_fallen_silent(),
        };
        let replaced = passed_over.iter().filter(|pod| pod.is_unused() && is_replaced(pod));
        unused.chain(replaced).filter(|_| self.leading).map(|pod| pod.view.uid.clone()).collect()
    }

    fn report_pool(&mut self, id: &PoolId, pool: &mut Pool) {
        let obstacle = pool.trouble.clone().filter(|_| pool.counts.warm == 0);
        if pool.obstacle != obstacle {
            pool.obstacle = obstacle;
            self.unsettled_pod_sets.extend(pool.pod_sets.iter().cloned());
        }

        let warm = self.members(pool).filter(|pod| pod.is_warm()).filter_map(|pod| pod.view.agent());
        let agents: Vec<_> = warm.take(ANNOUNCED_PODS).collect();
        // That a pod was taken can wait for the next tick, and so stays out of the way of its call.
        let is_due = std::mem::take(&mut pool.has_ticked) || pool.spec().is_none();
        if agents.iter().any(|agent| !pool.announced.contains(agent)) || (agents != pool.announced && is_due) {
            pool.announced = agents.clone();
            self.effects.push(Effect::TellRouters(ToRouter::Warm { pool: id.to_string(), agents }));
        }

        let state = Some((pool.counts, pool.trouble.clone(), pool.isolation));
        if pool.reported != state
            && let Some(key) = pool.environment.clone()
        {
            pool.reported = state;
            self.effects.push(Effect::Environment { key, urgent: pool.counts.missing > 0 && pool.counts.owed > 0 });
        }
    }
}
