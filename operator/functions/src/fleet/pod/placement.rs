//! Gives orders to pods, and keeps functions and pools listing the pods that they have.

use fissile_wire::{PodSetId, Revision, Uid, agent::ToAgent};
use tokio::time::Instant;

use super::{PendingLoad, PodAction, Reach};
use crate::{
    desired::Target,
    fleet::{
        Effect, Fleet,
        pod_set::{Instance, Stage},
    },
    pod_view::Origin,
};

impl Fleet {
    /// Drains a pod, after which it is deleted.
    pub(in crate::fleet) fn retire(&mut self, uid: &Uid) {
        let Some(pod) = self.pods.get_mut(uid).filter(|pod| !pod.retiring) else { return };
        pod.retiring = true;
        if pod.report.is_some() {
            self.effects.push(Effect::TellAgent(uid.clone(), ToAgent::Retire));
        }
        self.refresh(uid);
    }

    /// A shared pod stays, unless its one process may be stuck in this load and would hold up every later one.
    pub(in crate::fleet) fn give_up_instance(&mut self, uid: &Uid, revision: Revision) {
        match self.pods.get_mut(uid) {
            Some(pod) if pod.view.shared && (pod.processes().is_some() || !pod.has_unfinished_load(revision)) => {
                pod.unloading.push(revision);
                self.effects.push(Effect::TellAgent(uid.clone(), ToAgent::Unload(revision)));
                self.refresh(uid);
            }
            _ => self.retire(uid),
        }
    }

    pub(in crate::fleet) fn start_load(&mut self, uid: &Uid, target: &Target, wanted_at: Instant) {
        let Some((pod, load)) = self.pods.get_mut(uid).zip(target.load.clone()) else { return };
        pod.pending_loads.push(PendingLoad {
            pod_set: load.pod_set.clone(),
            revision: target.revision,
            wanted_at,
            sent_at: self.now,
        });
        self.effects.push(Effect::TellAgent(uid.clone(), ToAgent::Load(load)));
        self.refresh(uid);
    }

    /// Brings the pod's functions and its pool into line with what is known of it.
    pub(in crate::fleet) fn refresh(&mut self, uid: &Uid) {
        self.announce_caller(uid);
        let now = self.now;
        let Some(pod) = self.pods.get_mut(uid) else { return };
        let instances = pod.instances();
        let to_list = instances.iter().map(|(pod_set, revision, _)| (pod_set.clone(), *revision)).collect();
        let listed = std::mem::replace(&mut pod.listed, to_list);
        if !pod.listed.is_empty() {
            pod.last_pod_sets = pod.listed.iter().map(|(pod_set, _)| pod_set.clone()).collect();
        }
        if pod.is_out_of_touch() || !pod.view.avoided_nodes.is_empty() {
            self.nodes.watched_pods.insert(uid.clone());
        } else {
            self.nodes.watched_pods.remove(uid);
        }
        pod.remember_last_revision(&instances);
        if let Some(action) = pod.action(now) {
            let urgent = action == PodAction::Schedule || pod.reach == Reach::NodeLost;
            self.effects.push(Effect::Pod { key: pod.view.key.clone(), urgent });
        }

        match (pod.view.origin.clone(), pod.is_member()) {
            (Origin::Pool { id, .. }, is_member) => {
                let pool = self.pool(&id);
                if is_member != pool.members.contains(uid) {
                    pool.members.retain(|member| member != uid);
                    pool.members.extend(is_member.then(|| uid.clone()));
                }
                let is_loaded = instances.iter().any(|(.., stage)| *stage != Stage::Loading);
                let _ = if is_loaded { pool.loaded.insert(uid.clone()) } else { pool.loaded.remove(uid) };
            }
            (Origin::Deployment(pod_set) | Origin::Container(pod_set), _) => {
                self.unsettled_pod_sets.insert(pod_set);
            }
        }
        // A function that has only stand-ins is affected too.
        for pod_set in self.pods.get(uid).filter(|_| instances.is_empty()).iter().flat_map(|pod| &pod.last_pod_sets) {
            self.unsettled_pod_sets.insert(pod_set.clone());
        }
        for (pod_set, revision) in listed.iter().filter(|(_, old)| instances.iter().all(|(_, new, _)| new != old)) {
            self.unlist(pod_set, uid, *revision);
        }
        for (pod_set, revision, stage) in instances {
            self.list(&pod_set, Instance { pod: uid.clone(), revision, stage, since: now });
        }
    }

    fn list(&mut self, pod_set: &PodSetId, instance: Instance) {
        let now = self.now;
        let known = self
            .pod_sets
            .get(pod_set)
            .and_then(|known| known.instances.iter().position(|other| other.is(&instance.pod, instance.revision)));
        let was = known.and_then(|place| self.pod_sets.get(pod_set)?.instances.get(place)).map(|known| known.stage);
        if was == Some(instance.stage) {
            return;
        }
        let has_loaded = instance.stage != Stage::Loading && was.is_none_or(|was| was == Stage::Loading);
        if let Some(pod) = self.pods.get_mut(&instance.pod) {
            pod.last_used = now;
        }
        let pod_set = self.pod_set(pod_set);
        if has_loaded {
            pod_set.revisions.loaded(instance.revision);
            pod_set.last_used = Some(now);
        }
        // Routers prefer early pods, so a pod takes its place when it is loaded, not when it is claimed.
        known.map(|place| pod_set.instances.remove(place));
        pod_set.instances.push(instance);
    }

    fn unlist(&mut self, pod_set: &PodSetId, pod: &Uid, revision: Revision) {
        let now = self.now;
        let pod_set = self.pod_set(pod_set);
        let gone = pod_set.instances.extract_if(.., |instance| instance.is(pod, revision)).last();
        let served = gone.filter(|gone| gone.stage != Stage::Loading).zip(pod_set.desired.as_ref());
        let effect =
            served.map(|(gone, desired)| Effect::Unloaded { function: desired.key.clone(), after: now - gone.since });
        self.effects.extend(effect);
    }
}
