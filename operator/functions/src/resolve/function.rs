//! Resolves a Function's own spec, and the last good release behind it.

use std::sync::Arc;

use fissile_controller::{Key, Next};
use fissile_crds::{Function, FunctionVersionSpec, conditions};
use fissile_wire::PodSetId;
use jiff::Timestamp;
use k8s_openapi::api::apps::v1::ControllerRevision;
use kube::ResourceExt;

use super::{
    DataByReference, Kind, Resolver, provisioned,
    subjects::{Held, Subject},
    target::{self, CodeSource, Dependencies, Role},
};
use crate::{
    candidate::Candidate,
    desired::{Desired, Fallback, Observed, ReleaseHistory},
    fleet::Fact,
    obstacle::Obstacle,
};

impl Resolver {
    pub(super) async fn resolve_function(self: Arc<Self>, key: Key) -> anyhow::Result<Next> {
        let subject = Subject::Function(key.clone());
        let Some(function) = self.context.caches.functions.get(&key) else {
            self.track(&subject, None);
            return Ok(Next::OnChange);
        };
        let pod_set = PodSetId::of_function(&function.uid().unwrap_or_default());
        let is_new = self.track(&subject, Some((&pod_set, target::references(&function))));

        let mut held = Held { data: self.read_data(&function).await?, record: None };
        let environment = function.environment_name().and_then(|name| self.environment(&key.sibling(name)));
        let package = self.context.caches.package_of(&function);
        let code = CodeSource::Package(package.clone());
        let isolation = environment.as_ref().and_then(|(environment, _)| environment.isolation());
        let dependencies = Dependencies { environment: environment.clone(), isolation, code, data: &held.data };
        let target = self.builder(&key).target(&pod_set, &function, Role::Newest, dependencies).map(Arc::new);

        let environment = environment.map(|(environment, _)| environment);
        let (provisioned, next_window) = provisioned::pods(&function, Timestamp::now());
        let last_good =
            function.history().last().and_then(|last| Some((last.record.clone(), last.revision.parse().ok()?)));
        let candidate = target.as_ref().ok().and_then(|target| {
            let content_hash = target.load.as_ref().map_or("", |load| load.code.sha256());
            Candidate::new(&function, target.revision, content_hash, environment.clone(), package)
        });
        let mut desired = Desired {
            key: key.clone(),
            version: None,
            observed: Observed {
                generation: function.metadata.generation.unwrap_or_default(),
                environment_generation: environment.as_ref().and_then(|it| it.metadata.generation).unwrap_or_default(),
                config_maps: config_map_versions(&held.data).collect(),
            },
            scale: target::scale(&function, environment.as_deref(), provisioned),
            target,
            history: ReleaseHistory { last_good, candidate: candidate.map(Arc::new), fallback: None },
        };
        // Without its record the function has no fallback for now, but its own spec must not wait for that.
        let fallback = self.fallback(&pod_set, &function, &desired, &mut held).await;
        desired.history.fallback = fallback.as_ref().ok().cloned().flatten();

        self.subjects.lock().hold(&subject, held);
        let failure = if is_new { earlier_failure(&pod_set, &function) } else { None };
        self.allocator.tell_all([Fact::Desired(pod_set, desired)].into_iter().chain(failure));
        self.allocator.functions.add(key);
        fallback.map(|_| next_window.into())
    }

    /// `None` if the newest revision is the last good one, or if that cannot run any more.
    async fn fallback(
        &self,
        pod_set: &PodSetId,
        function: &Function,
        desired: &Desired,
        held: &mut Held,
    ) -> anyhow::Result<Option<Arc<Fallback>>> {
        let newest = desired.target.as_ref().ok().map(|target| target.revision);
        let Some((name, _)) = desired.history.last_good.as_ref().filter(|(_, good)| Some(*good) != newest) else {
            return Ok(None);
        };
        let (key, subject) = (&desired.key, Subject::Function(desired.key.clone()));
        let Some(record) = self.read_record(&subject, &key.sibling(name)).await? else { return Ok(None) };
        let former = record.function(&key.namespace);
        // Whoever deletes a function's Package does not expect its code to be loaded again.
        let package_is_deleted = function.package_name().is_some_and(|package| {
            former.package_name().as_ref() == Some(&package) && self.context.caches.package_of(function).is_none()
        });
        if package_is_deleted {
            return Ok(None);
        }

        self.track(&subject, Some((pod_set, [function, &former].map(target::references).concat())));
        held.data.extend(self.read_data(&former).await?);
        let (target, environment) = self.pinned_target(pod_set, (&record, &former), Role::Fallback, &held.data);
        let Some(target) = target.ok().filter(|target| Some(target.revision) != newest) else { return Ok(None) };
        held.record = Some((name.clone(), record));
        let scale = target::scale(&former, environment.as_deref(), provisioned::pods(function, Timestamp::now()).0);
        Ok(Some(Arc::new(Fallback { function: former, target, scale })))
    }

    async fn read_record(&self, subject: &Subject, key: &Key) -> kube::Result<Option<Arc<FunctionVersionSpec>>> {
        if let Some(held) = self.subjects.lock().held_record(subject, &key.name) {
            return Ok(Some(held));
        }
        let stored = self.context.cluster.api::<ControllerRevision>(&key.namespace).get_opt(&key.name).await?;
        Ok(stored.and_then(|stored| serde_json::from_value(stored.data?.0).ok()))
    }
}

fn config_map_versions(data: &DataByReference) -> impl Iterator<Item = (String, String)> {
    let config_maps = data.iter().filter(|((kind, _), _)| *kind == Kind::ConfigMap);
    config_maps.map(|((_, key), data)| (key.name.to_string(), data.resource_version.clone()))
}

/// The failed load that an earlier leader wrote in a function's status.
fn earlier_failure(pod_set: &PodSetId, function: &Function) -> Option<Fact> {
    let status = function.status.as_ref()?;
    let loaded = conditions::find(&status.conditions, conditions::LOADED)?;
    Some(Fact::FailedEarlier {
        pod_set: pod_set.clone(),
        revision: status.failed_revision.parse().ok()?,
        cause: Obstacle::new(loaded.reason.parse().ok()?, &loaded.message),
    })
}
