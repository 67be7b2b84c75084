//! From a Function and all that it refers to, to the revision that it should run. No I/O.

use std::{collections::HashMap, sync::Arc};

use aws_lc_rs::hmac;
use bytes::Bytes;
use fissile_controller::{Cache, Key};
use fissile_crds::{
    Code, DataReference, Environment, Executor, Function, FunctionVersion, Isolation, Package, Validate, Verdict,
    labels, reasons::ReferenceReason,
};
use fissile_pods::{PodRules, Template};
use fissile_wire::{
    Blob, PodSetId, Revision,
    agent::{self, Folder, Load},
    runtime::FunctionMetadata,
};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::{Kind, Reference, ResolvedEnvironment, values::Data, variables};
use crate::{
    desired::{PoolSpec, Scale, Supply, Target},
    template::{self, StateAccess, with_call_url},
};

/// A load must fit in one message, in which bytes travel as base64.
const DATA_LIMIT: usize = fissile_wire::frame::MAX_FRAME / 2;

/// What the install and the namespace contribute.
pub struct TargetBuilder<'a> {
    pub hash_key: &'a hmac::Key,
    pub agent_image: &'a str,
    pub store: String,
    pub state: StateAccess,
    /// Of the routers' private port.
    pub router_url: String,
    /// Those that functions may have.
    pub accounts: &'a Cache<()>,
    pub rules: PodRules,
}

/// What a function refers to, as far as it exists.
pub(super) struct Dependencies<'a> {
    pub environment: Option<ResolvedEnvironment>,
    pub isolation: Option<Isolation>,
    pub code: CodeSource<'a>,
    pub data: &'a HashMap<Reference, Arc<Data>>,
}

pub(super) enum CodeSource<'a> {
    Package(Option<Arc<Package>>),
    Pinned(Code<'a>),
}

/// Which of a function's specs is resolved. Only the newest is worth warm pods.
#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    Newest,
    Fallback,
    Version(&'a FunctionVersion),
}

impl Role<'_> {
    fn mark(self, mut pod: Template) -> Template {
        if let Self::Version(version) = self {
            template::mark_as_version(&mut pod, version);
        }
        pod
    }
}

/// How a function uses a Secret or a ConfigMap.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Listed,
    Variables { optional: bool },
}

pub(super) fn references(function: &Function) -> Vec<Reference> {
    let key = Key::of(function);
    let environment = function.environment_name().map(|name| (Kind::Environment, key.sibling(name)));
    let package = function.package_name().map(|name| (Kind::Package, key.sibling(&name)));
    data_references(function).into_iter().map(|(reference, _)| reference).chain(environment).chain(package).collect()
}

pub(super) fn data_references(function: &Function) -> Vec<(Reference, Use)> {
    let (key, spec) = (Key::of(function), &function.spec);
    let mut all = Vec::new();
    let mut add = |kind, name: &str, how| all.push(((kind, key.sibling(name)), how));
    let variables = |optional: Option<bool>| Use::Variables { optional: optional.unwrap_or_default() };
    spec.secrets.iter().for_each(|it| add(Kind::Secret, &it.name, Use::Listed));
    spec.configmaps.iter().for_each(|it| add(Kind::ConfigMap, &it.name, Use::Listed));
    for source in spec.env.iter().filter_map(|variable| variable.value_from.as_ref()) {
        source.secret_key_ref.iter().for_each(|it| add(Kind::Secret, &it.name, variables(it.optional)));
        source.config_map_key_ref.iter().for_each(|it| add(Kind::ConfigMap, &it.name, variables(it.optional)));
    }
    for source in &spec.env_from {
        source.secret_ref.iter().for_each(|it| add(Kind::Secret, &it.name, variables(it.optional)));
        source.config_map_ref.iter().for_each(|it| add(Kind::ConfigMap, &it.name, variables(it.optional)));
    }
    all
}

pub fn scale(function: &Function, environment: Option<&Environment>, provisioned: u32) -> Scale {
    let scale = Scale {
        least: provisioned.min(function.concurrency()),
        most: function.concurrency(),
        retained: function.retain_pods(),
        slots_per_pod: function.requests_per_pod(),
        once: function.spec.once_only,
        idle_timeout: function.idle_timeout(),
    };
    if function.executor() != Executor::PoolManager {
        Scale { least: function.min_scale(), most: function.max_scale(), retained: 0, once: false, ..scale }
    } else if environment.is_some_and(Environment::is_infinite) && !scale.once {
        // One pod takes all the calls that the function's pods together could.
        Scale {
            least: scale.least.min(1),
            most: 1,
            slots_per_pod: scale.slots_per_pod.saturating_mul(scale.most),
            ..scale
        }
    } else {
        scale
    }
}

impl TargetBuilder<'_> {
    /// Why an Environment can have no pods, if that is so.
    pub fn check_environment(&self, environment: &Environment) -> Result<(), Verdict> {
        Verdict::from_problems(&environment.validate()).map_or(Ok(()), Err)?;
        self.check_account(&Key::of(environment), environment.service_account())
    }

    fn check_account(&self, owner: &Key, account: Option<&str>) -> Result<(), Verdict> {
        match account.filter(|name| self.accounts.get(&owner.sibling(name)).is_none()) {
            Some(name) => {
                Err(Verdict::no("ServiceAccountNotAllowed", labels::account_not_allowed(&owner.namespace, name)))
            }
            None => Ok(()),
        }
    }

    pub fn pool(&self, environment: &Environment) -> PoolSpec {
        self.pool_for(environment, None, &Value::Null)
    }

    pub(super) fn target(
        &self,
        pod_set: &PodSetId,
        function: &Function,
        role: Role<'_>,
        dependencies: Dependencies<'_>,
    ) -> Result<Target, Verdict> {
        Verdict::from_problems(&function.validate()).map_or(Ok(()), Err)?;
        self.check_account(&Key::of(function), function.service_account())?;
        let Dependencies { environment, isolation, code, data } = dependencies;
        if function.executor() == Executor::Container {
            let pod =
                role.mark(with_call_url(template::container_pod(pod_set, function, &self.rules), &self.router_url));
            let pod = self.state.offer_to_container(pod, pod_set, function);
            let revision = self.hash(&json!([pod, digests(function, data, |_| true)?]));
            return Ok(Target { revision, load: None, supply: self.deployment(pod, revision) });
        }

        let name = function.environment_name().unwrap_or_default();
        let (environment, pool) = environment.ok_or_else(|| missing(Kind::Environment, name))?;
        let pool = pool.map_err(|why| {
            Verdict::no(ReferenceReason::EnvironmentInvalid, format!("Environment {name}: {}", why.message))
        })?;
        Verdict::from_problems(&function.problems_on(&environment)).map_or(Ok(()), Err)?;
        let code = self.code(function, code)?;
        let all_data = digests(function, data, |_| true)?;

        let is_newest = matches!(role, Role::Newest);
        let in_process = match isolation {
            Some(Isolation::ProcessPerFunction) => variables::of_process(function, &pool.template, data)?,
            _ => None,
        };
        let needs_own_pods = match role {
            // A shared runtime may tell its functions apart by their UIDs, which a function's versions have in common.
            Role::Version(_) if environment.is_infinite() => true,
            _ if isolation == Some(Isolation::NoLandlock) && !function.spec.secrets.is_empty() => true,
            _ => in_process.is_none() && template::needs_own_pods(function),
        };
        let shares = environment.is_infinite() && function.executor() == Executor::PoolManager && !needs_own_pods;
        let variables = in_process.filter(|_| shares).unwrap_or_default();
        let pods = match function.executor() {
            Executor::NewDeploy => {
                let pod = with_call_url(
                    template::deployed_pod(&environment, pod_set, function, &self.rules),
                    &self.router_url,
                );
                Supply::Deployment(role.mark(self.state.offer_to_runtime(pod)).into())
            }
            _ if needs_own_pods => {
                // The kubelet reads variables as the pod starts, so a new value needs new warm pods.
                let salt = json!([pod_set, digests(function, data, |how| how != Use::Listed)?]);
                let own = self.pool_for(&environment, Some(function), &salt);
                // Until an Environment's first pod has reported, its functions may yet turn out to need no pods.
                let is_settled = isolation.is_some() || !environment.is_infinite();
                Supply::OwnPool(Arc::new(PoolSpec { size: if is_newest && is_settled { own.size } else { 0 }, ..own }))
            }
            _ if is_newest => Supply::Pool(pool.id.clone()),
            _ => Supply::OwnPool(pool),
        };
        let scale = scale(function, Some(&environment), 0);
        let folders = |kind, references| folders(function, kind, references, data);
        let (secrets, config_maps) =
            (folders(Kind::Secret, &function.spec.secrets), folders(Kind::ConfigMap, &function.spec.configmaps));
        let files = secrets.iter().chain(&config_maps).flat_map(|folder| folder.files.iter());
        let values = files.chain(variables.iter().map(|variable| (&variable.name, &variable.value)));
        if values.map(|(name, value)| name.len() + value.len()).sum::<usize>() > DATA_LIMIT {
            let message = format!(
                "its Secrets and ConfigMaps hold more than {} MiB; put such data in its Package",
                DATA_LIMIT >> 20
            );
            return Err(Verdict::no("DataTooLarge", message));
        }
        let paths: Vec<_> = secrets.iter().chain(&config_maps).map(|folder| &folder.path).collect();
        let state_token = self.state.token(function);
        let how = json!([
            state_token,
            function.entry_point(),
            environment.spec.keeparchive,
            environment.load_path(),
            scale.slots_per_pod,
            scale.once
        ]);
        let held = json!([pod_set, code.sha256(), how, identity(&pods), all_data, paths]);
        let revision = self.hash(&if variables.is_empty() { held } else { json!([held, variables]) });
        let load = Load {
            pod_set: pod_set.clone(),
            function: metadata(function),
            revision,
            code,
            keep_archive: environment.spec.keeparchive,
            entry_point: function.entry_point().into(),
            environment_version: environment.spec.version.clamp(1, 3) as u8,
            load_path: environment.load_path().into(),
            shared: environment.is_infinite(),
            needs_confinement: shares && !(secrets.is_empty() && variables.is_empty()),
            secrets,
            config_maps,
            variables,
            state_token,
            slots: scale.slots_per_pod,
            once: scale.once,
            deadline_seconds: function.specialization_timeout().as_secs(),
        };
        let supply = match pods {
            Supply::Deployment(pod) => self.deployment(*pod, revision),
            pool => pool,
        };
        Ok(Target { revision, load: Some(Arc::new(load)), supply })
    }

    fn pool_for(&self, environment: &Environment, function: Option<&Function>, salt: &Value) -> PoolSpec {
        let pod = with_call_url(template::pool_pod(environment, function, &self.rules), &self.router_url);
        let mut template = self.state.offer_to_runtime(pod);
        let id = self.hash(&json!([template, salt])).to_string();
        template::stamp(&mut template, template::POOL_LABEL, &id, self.agent_image);
        template::ask_for_processes(&mut template, environment);
        let size = match (function, environment.is_infinite()) {
            (None, true) => 1,
            (None, false) => environment.pool_size(),
            (Some(_), _) => environment.pool_size().min(1),
        };
        PoolSpec { id: id.into(), environment: Key::of(environment), size, shared: environment.is_infinite(), template }
    }

    fn deployment(&self, mut pod: Template, revision: Revision) -> Supply {
        template::stamp(&mut pod, labels::REVISION, &revision.to_string(), self.agent_image);
        Supply::Deployment(pod.into())
    }

    fn code(&self, function: &Function, source: CodeSource<'_>) -> Result<agent::Code, Verdict> {
        /// Lends the cached Package's own bytes, so that a literal is held once.
        struct Literal(Arc<Package>);

        impl AsRef<[u8]> for Literal {
            fn as_ref(&self) -> &[u8] {
                self.0.spec.deployment.literal().unwrap_or_default()
            }
        }

        let code = match &source {
            CodeSource::Package(None) => {
                return Err(missing(Kind::Package, &function.package_name().unwrap_or_default()));
            }
            CodeSource::Package(Some(package)) => package.code()?,
            CodeSource::Pinned(code) => *code,
        };
        let sha256 = code.sha256();
        Ok(match (code, &source) {
            (Code::Literal(_), CodeSource::Package(Some(package))) => {
                agent::Code::Inline { bytes: Blob(Bytes::from_owner(Literal(package.clone()))), sha256 }
            }
            (Code::Literal(bytes), _) => agent::Code::Inline { bytes: bytes.to_vec().into(), sha256 },
            (Code::Stored(artifact), _) => agent::Code::Stored {
                store: self.store.clone(),
                namespace: function.namespace().unwrap_or_default(),
                sha256,
                size: artifact.size,
            },
        })
    }

    /// JSON objects are hashed with sorted keys, whatever order the library keeps them in.
    fn hash(&self, what: &Value) -> Revision {
        let mut what = what.clone();
        what.sort_all_objects();
        let tag = hmac::sign(self.hash_key, what.to_string().as_bytes());
        Revision(tag.as_ref().iter().take(8).fold(0, |hash, byte| hash << 8 | u64::from(*byte)))
    }
}

/// What stands for a function's pods in the hash of its revision.
fn identity(supply: &Supply) -> Value {
    match supply {
        Supply::Pool(id) => json!(id),
        Supply::OwnPool(pool) => json!(pool.id),
        Supply::Deployment(pod) => json!(pod),
    }
}

/// The digests of the data that a function uses in the chosen ways.
fn digests(
    function: &Function,
    data: &HashMap<Reference, Arc<Data>>,
    chosen: impl Fn(Use) -> bool,
) -> Result<Value, Verdict> {
    let digest = |(reference, how): (Reference, Use)| match data.get(&reference) {
        Some(data) => Ok(json!(data.digest.as_ref())),
        None if how == (Use::Variables { optional: true }) => Ok(Value::Null),
        None => Err(missing(reference.0, &reference.1.name)),
    };
    data_references(function).into_iter().filter(|(_, how)| chosen(*how)).map(digest).collect()
}

fn folders(
    function: &Function,
    kind: Kind,
    references: &[DataReference],
    data: &HashMap<Reference, Arc<Data>>,
) -> Vec<Folder> {
    let function = Key::of(function);
    let folder = |reference: &DataReference| {
        let key = function.sibling(&reference.name);
        let path = if reference.mount_path.is_empty() { key.to_string() } else { reference.mount_path.clone() };
        Some(Folder { path, files: data.get(&(kind, key))?.files.clone() })
    };
    references.iter().filter_map(folder).collect()
}

fn metadata(function: &Function) -> FunctionMetadata {
    FunctionMetadata {
        name: function.name_any(),
        namespace: function.namespace().unwrap_or_default(),
        uid: function.uid().unwrap_or_default().into(),
        resource_version: function.resource_version().unwrap_or_default(),
        generation: function.metadata.generation.unwrap_or_default(),
        labels: function.labels().clone(),
    }
}

fn missing(kind: Kind, name: &str) -> Verdict {
    let reason = match kind {
        Kind::Environment => ReferenceReason::EnvironmentNotFound,
        Kind::Package => ReferenceReason::PackageNotFound,
        Kind::Secret => ReferenceReason::SecretNotFound,
        Kind::ConfigMap => ReferenceReason::ConfigMapNotFound,
    };
    Verdict::no(reason, format!("{kind:?} {name} does not exist in this namespace; create it, or correct the name"))
}

#[cfg(test)]
mod tests;
