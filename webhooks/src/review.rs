//! One request, from its JSON to a decision.

use fissile_crds::{
    CanaryConfig, Environment, Function, FunctionAlias, FunctionVersion, HttpTrigger, Kind, KubernetesWatchTrigger,
    MessageQueueTrigger, Package, Problem, TimeTrigger, Validate, ticket::LogTicket,
};
use k8s_openapi::api::authentication::v1::UserInfo;
use kube::core::{GroupVersionKind, Resource, admission::Operation, object::HasSpec};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    Decision, Lookup,
    access::{self, Account},
    advice,
    references::{self, Refers},
    ticket, versions, watch,
};

/// The `request` of an AdmissionReview. Objects stay JSON here, so that one that cannot be parsed
/// can still lose its finalizers.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub uid: String,
    pub kind: GroupVersionKind,
    pub operation: Operation,
    #[serde(default)]
    pub namespace: String,
    #[serde(default)]
    pub user_info: UserInfo,
    #[serde(default)]
    pub object: Value,
    #[serde(default)]
    pub old_object: Value,
}

pub async fn review(request: &Request, lookup: &impl Lookup) -> Decision {
    let mut review = Review { request, lookup, decision: Decision::default() };
    match request.operation {
        Operation::Delete if request.kind.kind == Kind::FunctionVersion.name() => {
            versions::guard_deletion(request, lookup, &mut review.decision).await;
        }
        Operation::Delete => advice::on_deletion(request, lookup, &mut review.decision).await,
        Operation::Update if request.object["spec"] == request.old_object["spec"] => {}
        Operation::Create if request.kind.kind == LogTicket::kind(&()) => {
            ticket::authorize(request, lookup, &mut review.decision).await;
        }
        Operation::Create | Operation::Update => review.write().await,
        Operation::Connect => {}
    }
    review.decision
}

struct Review<'a, L> {
    request: &'a Request,
    lookup: &'a L,
    decision: Decision,
}

impl<L: Lookup> Review<'_, L> {
    async fn write(&mut self) {
        let Some(kind) = Kind::from_name(&self.request.kind.kind) else { return };
        match kind {
            Kind::Environment => {
                if let Some(environment) = self.check::<Environment>().await {
                    advice::on_environment(&environment, &mut self.decision);
                    self.check_account(&environment, access::of_environment).await;
                }
            }
            Kind::Package => {
                if let Some(package) = self.check::<Package>().await {
                    advice::on_package(&package, &mut self.decision);
                }
            }
            Kind::Function => {
                if let Some(function) = self.check::<Function>().await {
                    advice::on_function(&function, self.lookup, &mut self.decision);
                    self.check_account(&function, access::of_function).await;
                }
            }
            Kind::HttpTrigger => {
                if let Some(trigger) = self.check::<HttpTrigger>().await {
                    advice::on_route(&trigger, self.lookup, &mut self.decision);
                    access::check_routers(&trigger, self.lookup, &mut self.decision).await;
                }
            }
            Kind::KubernetesWatchTrigger => {
                if let Some(trigger) = self.check::<KubernetesWatchTrigger>().await {
                    watch::authorize(&trigger, self.request, self.lookup, &mut self.decision).await;
                }
            }
            Kind::TimeTrigger => drop(self.check::<TimeTrigger>().await),
            Kind::MessageQueueTrigger => {
                if let Some(trigger) = self.check::<MessageQueueTrigger>().await {
                    advice::on_queue(&trigger, self.lookup, &mut self.decision);
                }
            }
            Kind::FunctionVersion => drop(self.check::<FunctionVersion>().await),
            Kind::FunctionAlias => drop(self.check::<FunctionAlias>().await),
            Kind::CanaryConfig => drop(self.check::<CanaryConfig>().await),
        }
    }

    async fn check_account<K: DeserializeOwned + Send + Sync>(&mut self, new: &K, account: fn(&K) -> Account<'_>) {
        let Self { request, lookup, decision } = self;
        let old = parse::<K>(&request.old_object).ok();
        if lookup.serves(&request.namespace) {
            let accounts = (account(new), old.as_ref().and_then(account));
            access::check_account(accounts, &request.namespace, *lookup, decision).await;
        }
    }

    /// The checks that all kinds share. Returns the object if it is valid and its spec is new.
    async fn check<K>(&mut self) -> Option<K>
    where
        K: DeserializeOwned + Validate + Refers + HasSpec<Spec: PartialEq> + Send + Sync,
    {
        let Self { request, lookup, decision } = self;
        let new = match parse::<K>(&request.object) {
            Ok(new) => new,
            Err(error) => {
                decision.deny(error.path().to_string(), format!("it cannot be read: {}; correct it", error.inner()));
                return None;
            }
        };
        let old = parse::<K>(&request.old_object).ok();
        // A typed client that only removes a finalizer still writes its own empty values into the spec.
        if old.as_ref().is_some_and(|old| old.spec() == new.spec()) {
            return None;
        }
        decision.denials = new.validate();
        if request.operation == Operation::Update {
            // No update can fix a name.
            decision.denials.retain(|problem| problem.field != "metadata.name");
        }
        if !decision.is_allowed() {
            return None;
        }
        decision.warnings = new.unsupported().iter().map(Problem::to_string).collect();
        let namespace = &request.namespace;
        if lookup.serves(namespace) {
            let earlier = old.as_ref().map(Refers::references).unwrap_or_default();
            references::check(new.references(), &earlier, namespace, *lookup, decision).await;
        } else {
            let message = format!(
                "namespace {namespace} is not served by this install, so nothing here will run; \
                 use another, or have it added with 'fissile tenant enable -n {namespace}'"
            );
            decision.warn("metadata.namespace", message);
        }
        Some(new)
    }
}

/// Status is not the author's to answer for.
fn parse<K: DeserializeOwned>(object: &Value) -> Result<K, serde_path_to_error::Error<serde_json::Error>> {
    let fields = object.as_object().into_iter().flatten().filter(|(key, _)| *key != "status");
    serde_path_to_error::deserialize(fields.map(|(key, value)| (key.clone(), value.clone())).collect::<Value>())
}
