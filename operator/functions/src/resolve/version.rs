//! Resolves a FunctionVersion, whose idle pods depend on who uses it.

use std::sync::Arc;

use fissile_controller::{Key, Next};
use fissile_crds::{Kind, Validate, Verdict};
use fissile_wire::PodSetId;
use jiff::Timestamp;
use kube::ResourceExt;

use super::{
    Resolver, is_status_only, provisioned,
    subjects::{Held, Subject},
    target::{self, Role},
};
use crate::{
    desired::{Desired, Observed, ReleaseHistory, Scale},
    fleet::Fact,
};

#[derive(Clone, Copy, Debug, Default)]
struct Usage {
    is_named: bool,
    is_aliased: bool,
    /// The pods that an alias waits for before it moves here.
    awaited_pods: u32,
}

impl Usage {
    /// A version that nothing names keeps no pod, whatever its `MinScale` or `provisionedConcurrency`.
    fn scale(self, own: Scale) -> Scale {
        let (least, retained) = if self.is_named { (own.least, own.retained) } else { (0, 0) };
        Scale {
            least: least.max(self.awaited_pods.min(own.most)),
            retained: retained.max(self.is_aliased.into()),
            ..own
        }
    }
}

impl Resolver {
    pub(super) fn listen_for_versions(&self) {
        let caches = &self.context.caches;
        let queue = self.versions.clone();
        caches.versions.on_change(move |change| {
            if !is_status_only(change.old, change.new) {
                queue.add(change.key.clone());
            }
        });
        let queue = self.versions.clone();
        caches.version_users.on_change(move |change| queue.add(change.key.clone()));
        let queue = self.versions.clone();
        caches.aliases.on_change(move |change| {
            let versions = change.new.into_iter().flat_map(|alias| alias.versions_in_use());
            versions.for_each(|version| queue.add(change.key.sibling(version)));
        });
    }

    pub(super) async fn resolve_version(self: Arc<Self>, key: Key) -> anyhow::Result<Next> {
        let subject = Subject::Version(key.clone());
        let Some(version) = self.context.caches.versions.get(&key) else {
            self.track(&subject, None);
            return Ok(Next::OnChange);
        };
        let (pod_set, function) = (PodSetId::of_version(&version.uid().unwrap_or_default()), version.function());
        self.track(&subject, Some((&pod_set, target::references(&function))));

        let data = self.read_data(&function).await?;
        let (target, environment) =
            self.pinned_target(&pod_set, (&version.spec, &function), Role::Version(&version), &data);
        let (provisioned, next_window) = provisioned::pods(&function, Timestamp::now());
        let desired = Desired {
            key: Key::of(&function),
            version: Some(key.clone()),
            observed: Observed { generation: version.metadata.generation.unwrap_or_default(), ..Observed::default() },
            target: Verdict::from_problems(&version.validate()).map_or(target, Err),
            scale: self.usage(&key).scale(target::scale(&function, environment.as_deref(), provisioned)),
            history: ReleaseHistory::default(),
        };
        self.subjects.lock().hold(&subject, Held { data, record: None });
        self.allocator.tell(Fact::Desired(pod_set, desired));
        self.allocator.versions.add(key);
        Ok(next_window.into())
    }

    fn usage(&self, version: &Key) -> Usage {
        let (caches, mut usage) = (&self.context.caches, Usage::default());
        let users = caches.version_users.get(version).unwrap_or_default();
        for user in users.iter().filter(|user| !user.is_former) {
            if user.kind != Kind::FunctionAlias {
                usage.is_named = true;
            } else if let Some(alias) = caches.aliases.get(&version.sibling(&user.name)) {
                let awaited = alias.status.as_ref().and_then(|status| status.pending_versions.get(&*version.name));
                let is_served = alias.served().is_some_and(|split| split.share_of(&version.name) > 0);
                usage.awaited_pods = usage.awaited_pods.max(awaited.copied().unwrap_or_default());
                usage.is_aliased |= is_served;
                usage.is_named |= is_served || awaited.is_some();
            }
        }
        usage
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn only_a_version_in_use_keeps_pods() {
        let own = Scale { least: 2, most: 3, retained: 0, slots_per_pod: 1, once: false, idle_timeout: Duration::ZERO };
        let pods = |usage: Usage| (usage.scale(own).least, usage.scale(own).retained);
        assert_eq!(pods(Usage::default()), (0, 0));
        assert_eq!(pods(Usage { is_named: true, ..Usage::default() }), (2, 0));
        assert_eq!(pods(Usage { is_named: true, is_aliased: true, awaited_pods: 9 }), (3, 1));
    }
}
