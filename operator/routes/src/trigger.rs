//! The HTTPTrigger controller.

use std::sync::Arc;

use fissile_context::Context;
use fissile_controller::{Key, Next};
use fissile_crds::{HttpTrigger, HttpTriggerStatus, Validate, Verdict, conditions, routes::Route};
use k8s_openapi::jiff::Timestamp;

use crate::{
    Index, Settings,
    keys::RouteKeys,
    publish::{Publisher, Reconciled},
};

pub(crate) async fn run(
    context: &Arc<Context>,
    index: &Index,
    keys: Arc<RouteKeys>,
    settings: Settings,
) -> anyhow::Result<()> {
    let queue = index.changed.clone();
    let publisher = Publisher::start(context.clone(), queue.clone(), settings);
    context.caches.http_triggers.on_change(move |change| queue.add(change.key.clone()));
    let shared = (context.clone(), index.clone(), keys, publisher);
    context.run_on_leader("httptrigger", index.changed.clone(), move |key| reconcile(shared.clone(), key)).await;
    Ok(())
}

async fn reconcile(
    (context, index, keys, publisher): (Arc<Context>, Index, Arc<RouteKeys>, Arc<Publisher>),
    key: Key,
) -> anyhow::Result<Next> {
    let Some(trigger) = context.caches.http_triggers.get(&key) else {
        return Ok(publisher.reconcile(&key, None).await?.next);
    };
    let Some(route_status) = index.route_status(&trigger) else { return Ok(Next::OnChange) };
    let route = route_status.route().map(Arc::as_ref);
    let Reconciled { published, next } = publisher.reconcile(&key, route.map(|route| (&*trigger, route))).await?;
    let closed = keys.obstacle(&trigger);
    let mut status =
        status(&trigger, route, &route_status.admitted(), published.as_ref(), closed.as_ref(), Timestamp::now());
    // Fission knows no seniority. Routes with no age are all equal, and so keep the calls that they had under it.
    status.route_since.take_if(|_| context.settings.beside_fission);
    context.cluster.write_status(&*trigger, trigger.status.as_ref(), &status).await?;
    Ok(next)
}

fn status(
    trigger: &HttpTrigger,
    route: Option<&Route>,
    admitted: &Verdict,
    published: Option<&Verdict>,
    closed: Option<&Verdict>,
    now: Timestamp,
) -> HttpTriggerStatus {
    let generation = trigger.metadata.generation;
    let mut all = trigger.status.as_ref().map(|status| status.conditions.clone()).unwrap_or_default();
    let ready = [Some(admitted), closed, published].into_iter().flatten().find(|it| !it.holds).unwrap_or(admitted);
    conditions::set(&mut all, conditions::READY, ready, generation, now);
    conditions::set(&mut all, conditions::ROUTE_ADMITTED, admitted, generation, now);
    match published {
        Some(published) => conditions::set(&mut all, conditions::PUBLISHED, published, generation, now),
        None => conditions::remove(&mut all, conditions::PUBLISHED),
    }
    conditions::set_unsupported(&mut all, &trigger.unsupported(), generation, now);
    HttpTriggerStatus {
        conditions: all,
        observed_generation: generation.unwrap_or_default(),
        route: route.map(Route::to_string).unwrap_or_default(),
        route_since: route.and_then(|route| route.since(trigger, now)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_that_cannot_be_published_is_admitted_but_not_ready_and_a_second_pass_changes_nothing() {
        let (admitted, published) = (Verdict::yes("RouteAdmitted", ""), Verdict::no("GatewayApiMissing", ""));
        let mut trigger = HttpTrigger::default();
        let first = status(&trigger, None, &admitted, Some(&published), None, Timestamp::UNIX_EPOCH);
        assert_eq!(conditions::find(&first.conditions, conditions::ROUTE_ADMITTED).unwrap().status, "True");
        assert_eq!(conditions::find(&first.conditions, conditions::READY).unwrap().reason, "GatewayApiMissing");

        trigger.status = Some(first.clone());
        assert_eq!(status(&trigger, None, &admitted, Some(&published), None, Timestamp::now()), first);
    }
}
