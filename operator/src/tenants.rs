//! Lets namespaces join and leave a limited install, and tells each FissionTenant whether its own is served.

use std::{sync::Arc, time::Duration};

use fissile_context::{
    Context,
    namespaces::{RIGHTS_INTERVAL, has_rights, wanted},
};
use fissile_controller::{Cache, Key, Next, Queue};
use fissile_crds::{
    FissionTenantStatus, Verdict,
    conditions::{self, READY},
};
use k8s_openapi::jiff::Timestamp;
use tokio::time::timeout;

const JOIN_DEADLINE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Served,
    NamespaceNotFound,
    RightsMissing,
    NotListed,
}

struct Tenants {
    context: Arc<Context>,
    /// By the name of each namespace that is wanted.
    standings: Cache<Standing>,
}

pub async fn run(context: Arc<Context>) -> anyhow::Result<()> {
    let this = Arc::new(Tenants { context: context.clone(), standings: Cache::default() });
    let (namespaces, tenants) = (Queue::default(), Queue::default());
    this.listen(&namespaces, &tenants);
    let (admitter, reporter) = (this.clone(), this);
    tokio::join!(
        context.run_everywhere("namespaces", namespaces, move |key| admitter.clone().admit(key)),
        context.run_on_leader("tenants", tenants, move |key| reporter.clone().report(key)),
    );
    Ok(())
}

impl Tenants {
    fn listen(&self, namespaces: &Queue, tenants: &Queue) {
        let caches = &self.context.caches;
        let (of_namespaces, of_tenants) = (namespaces.clone(), tenants.clone());
        caches.tenants.on_change(move |change| {
            let named = change.old.into_iter().chain(change.new);
            named.for_each(|tenant| of_namespaces.add(Key::new("", &tenant.spec.namespace)));
            of_tenants.add(change.key.clone());
        });
        let (queue, standings) = (namespaces.clone(), self.standings.clone());
        caches.namespaces.on_change(move |change| {
            if change.old.is_none() || standings.get(change.key).is_some() {
                queue.add(change.key.clone());
            }
        });
        let (queue, all) = (tenants.clone(), caches.tenants.clone());
        self.standings.on_change(move |change| {
            let its_own = all.list().into_iter().filter(|tenant| *tenant.spec.namespace == *change.key.name);
            its_own.for_each(|tenant| queue.add(Key::of(&*tenant)));
        });
    }

    async fn admit(self: Arc<Self>, key: Key) -> anyhow::Result<Next> {
        let (Context { settings, caches, cluster, .. }, name) = (&*self.context, &*key.name);
        let standing = if !wanted(settings, &caches.tenants).contains(name) {
            caches.served.leave(name).await;
            None
        } else if caches.namespaces.get(&key).is_none() {
            caches.served.leave(name).await;
            Some(Standing::NamespaceNotFound)
        } else if caches.served.contains(name) {
            Some(Standing::Served)
        } else if !has_rights(cluster, name).await? {
            Some(Standing::RightsMissing)
        } else {
            let joined = timeout(JOIN_DEADLINE, caches.served.join(name)).await;
            Some(if joined.is_ok() { Standing::Served } else { Standing::NotListed })
        };
        if standing != self.standings.get(&key).as_deref().copied() {
            let why = standing.map_or("nothing names it any more".into(), |it| it.verdict(name).message);
            tracing::info!(namespace = name, is_served = caches.served.contains(name), "{why}");
            self.standings.set(key, standing);
        }
        let may_change_unseen = matches!(standing, Some(Standing::RightsMissing | Standing::NotListed));
        Ok(may_change_unseen.then_some(RIGHTS_INTERVAL).into())
    }

    async fn report(self: Arc<Self>, key: Key) -> anyhow::Result<Next> {
        let Some(tenant) = self.context.caches.tenants.get(&key) else { return Ok(Next::OnChange) };
        let namespace = &tenant.spec.namespace;
        let Some(standing) = self.standings.find("", namespace) else { return Ok(Next::OnChange) };
        let generation = tenant.metadata.generation;
        // Fission's other conditions speak of accounts and keys that a namespace does not need here.
        let mut conditions = Vec::from_iter(conditions::find(tenant.conditions(), READY).cloned());
        conditions::set(&mut conditions, READY, &standing.verdict(namespace), generation, Timestamp::now());
        let status = FissionTenantStatus { conditions, observed_generation: generation.unwrap_or_default() };
        self.context.cluster.write_status(&*tenant, tenant.status.as_ref(), &status).await?;
        Ok(Next::OnChange)
    }
}

impl Standing {
    fn verdict(self, namespace: &str) -> Verdict {
        match self {
            Self::Served => Verdict::yes("Onboarded", format!("namespace {namespace} is served")),
            Self::NamespaceNotFound => {
                Verdict::no("NamespaceNotFound", format!("namespace {namespace} does not exist"))
            }
            Self::RightsMissing => Verdict::no(
                "RightsMissing",
                format!(
                    "Fissile has no RoleBindings in namespace {namespace}; run 'fissile tenant enable -n {namespace}'"
                ),
            ),
            Self::NotListed => Verdict::no(
                "NotListed",
                format!("some kinds of namespace {namespace} cannot be listed; the operator's log names them"),
            ),
        }
    }
}
