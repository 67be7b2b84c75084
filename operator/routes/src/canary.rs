//! The CanaryConfig controller. It judges by the calls that our own routers report.

mod alias;
mod plan;

use std::{collections::HashMap, sync::Arc};

use fissile_context::Context;
use fissile_controller::{Cache, Key, Next, Queue};
use fissile_crds::{CanaryConfig, FunctionAlias, HttpTrigger, Kind, function_of_version};
use fissile_wire::PodSetId;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use parking_lot::Mutex;
use plan::{Observed, Window};
use tokio::time::Instant;

struct Controller {
    context: Arc<Context>,
    canaries: Cache<CanaryConfig>,
    /// Only in memory: a new leader starts the current step's window again, and so never steps on less evidence.
    windows: Mutex<HashMap<Key, Window>>,
}

pub(crate) async fn run(context: &Arc<Context>) -> anyhow::Result<()> {
    let (canaries, queue) = (context.caches.canaries.clone(), Queue::default());
    let queue_if = |concerns: fn(&CanaryConfig, &str) -> bool| {
        let (canaries, queue) = (canaries.clone(), queue.clone());
        move |changed: &Key| {
            let neighbours = canaries.in_namespace(&changed.namespace);
            neighbours.iter().filter(|it| concerns(it, &changed.name)).for_each(|it| queue.add(Key::of(&**it)));
        }
    };
    let on_trigger = queue_if(|canary, name| canary.spec.trigger == name);
    let on_function = queue_if(|canary, name| canary.spec.newfunction == name || canary.spec.oldfunction == name);
    let (on_rival, own) = (on_trigger.clone(), queue.clone());
    context.caches.http_triggers.on_change(move |change| on_trigger(change.key));
    let (on_version, on_alias) =
        (on_function.clone(), queue_if(|canary, name| function_of_version(&canary.spec.newfunction) == Some(name)));
    context.caches.functions.on_change(move |change| on_function(change.key));
    context.caches.versions.on_change(move |change| on_version(change.key));
    context.caches.aliases.on_change(move |change| {
        change.old.into_iter().chain(change.new).for_each(|it| on_alias(&change.key.sibling(&it.spec.function_name)));
    });
    canaries.on_change(move |change| {
        own.add(change.key.clone());
        change.old.into_iter().chain(change.new).for_each(|it| on_rival(&change.key.sibling(&it.spec.trigger)));
    });
    context.queue_at_handover(&canaries, &queue);

    let controller = Arc::new(Controller { context: context.clone(), canaries, windows: Mutex::default() });
    context.run_on_leader("canaryconfig", queue, move |key| controller.clone().reconcile(key)).await;
    Ok(())
}

impl Controller {
    async fn reconcile(self: Arc<Self>, key: Key) -> anyhow::Result<Next> {
        let window = self.windows.lock().remove(&key);
        let canary = self.canaries.get(&key).filter(|_| !self.context.leaves_to_fission(Kind::CanaryConfig));
        let Some(canary) = canary else { return Ok(Next::OnChange) };
        let Context { caches, cluster, traffic, .. } = &*self.context;
        let trigger = caches.http_triggers.get(&key.sibling(&canary.spec.trigger));
        let aliased = trigger.as_ref().map(|it| &it.spec.functionref).filter(|reference| !reference.alias.is_empty());
        let alias = aliased.and_then(|reference| caches.alias(&key.namespace, &reference.name, &reference.alias));
        let pods_of = |name| match aliased {
            Some(_) => Some(PodSetId::of_version(&caches.versions.get(&key.sibling(name))?.uid()?)),
            None => Some(PodSetId::of_function(&caches.functions.get(&key.sibling(name))?.uid()?)),
        };
        let trigger_uid = trigger.as_ref().and_then(|it| it.uid()).unwrap_or_default();
        let new_pods = pods_of(&canary.spec.newfunction);
        let seen = Observed {
            counts: new_pods.as_ref().map(|pods| traffic.counts(&trigger_uid, pods)).unwrap_or_default(),
            open_since: new_pods.as_ref().and_then(|pods| traffic.open_since(&trigger_uid, pods)),
            trigger: trigger.as_deref(),
            has_old_function: pods_of(&canary.spec.oldfunction).is_some(),
            new_function: new_pods.map(|pods| pods.as_str().to_owned()),
            alias: alias.as_deref(),
            rival: self.rival(&canary),
            window,
        };
        let now = Instant::now();
        let plan = plan::plan(&canary, &seen, now, Timestamp::now());

        let next = plan.window.as_ref().map(|window| window.next_look(now));
        self.windows.lock().extend(plan.window.map(|window| (key, window)));
        match (plan.set_weight, &alias, &trigger) {
            (Some(weight), Some(alias), _) => self.move_alias(&canary, alias, weight).await?,
            (Some(weight), None, Some(trigger)) => self.set_weight(&canary, trigger, weight).await?,
            _ => {}
        }
        cluster.write_status(&*canary, canary.status.as_ref(), &plan.status).await?;
        Ok(next.into())
    }

    /// The oldest unfinished canary of the same trigger, if that is another.
    fn rival(&self, canary: &CanaryConfig) -> Option<String> {
        let mut all = self.canaries.in_namespace(&canary.namespace().unwrap_or_default());
        all.retain(|other| other.spec.trigger == canary.spec.trigger && plan::wants_trigger(other));
        let oldest = all.iter().map(|it| (it.creation_timestamp(), it.name_any())).min()?;
        Some(oldest.1).filter(|name| *name != canary.name_any())
    }

    /// An alias that has changed since is not written, and its change brings another pass.
    async fn move_alias(&self, canary: &CanaryConfig, alias: &FunctionAlias, weight: i32) -> kube::Result<()> {
        let status = alias::moved(canary, alias, weight);
        self.context.cluster.write_status(alias, alias.status.as_ref(), &status).await.map(drop)
    }

    async fn set_weight(&self, canary: &CanaryConfig, trigger: &HttpTrigger, weight: i32) -> kube::Result<()> {
        let mut patch = HttpTrigger::default();
        patch.metadata.resource_version = trigger.resource_version();
        patch.spec.functionref.functionweights =
            [(canary.spec.newfunction.clone(), weight), (canary.spec.oldfunction.clone(), 100 - weight)].into();
        match self.context.cluster.merge::<HttpTrigger>(&Key::of(trigger), &patch).await {
            // The trigger has changed since, and its change brings another pass.
            Err(kube::Error::Api(status)) if status.is_conflict() => Ok(()),
            written => written,
        }
    }
}
