use anyhow::{Result, ensure};
use clap::{ArgGroup, Args, Subcommand};
use fissile_crds::{Environment, labels};
use k8s_openapi::api::core::v1::Container;
use kube::ResourceExt;

use super::object_flags::{Metadata, Resources};
use super::saving::{self, SpecFlags};
use crate::cluster::logs;
use crate::flag_values::{Pair, count, pair, set, variable};
use crate::help::example;
use crate::kind::Kind;
use crate::runtime::{Images, Runtime};
use crate::session::Session;
use crate::table;
use crate::verbs::{Delete, Get, List, Named, Wait};

const KIND: Kind = Kind::Environment;

#[derive(Subcommand)]
pub enum Command {
    /// Create an environment
    #[command(group = ArgGroup::new("images").args(["image", "runtime"]).multiple(true).required(true))]
    #[command(after_help = example("fissile env create --name node --runtime node"))]
    Create {
        #[command(flatten)]
        named: Named,
        /// The runtime protocol: 1, 2 (adds builds) or 3 (adds --poolsize)
        #[arg(long, default_value_t = 3, value_name = "N")]
        version: u8,
        #[command(flatten)]
        flags: Flags,
        #[command(flatten)]
        target: SpecFlags,
    },
    /// Show an environment
    #[command(after_help = example("fissile env get --name python -o yaml"))]
    Get(Get),
    /// Change an environment; its pods are replaced
    #[command(after_help = example("fissile env update --name python --poolsize 5"))]
    Update {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        flags: Flags,
    },
    /// Delete an environment that no function uses
    #[command(after_help = example("fissile env delete --name python"))]
    Delete {
        #[command(flatten)]
        delete: Delete,
        /// Delete it even if functions use it
        #[arg(short, long)]
        force: bool,
    },
    /// List environments
    #[command(after_help = example("fissile env list -A"))]
    List(List),
    /// List an environment's pods
    #[command(visible_aliases = ["pod", "po"], after_help = example("fissile env pods --name python"))]
    Pods {
        #[command(flatten)]
        get: Get,
        /// Only the pods of this executor
        #[arg(long, value_parser = ["poolmgr", "newdeploy"])]
        executortype: Option<String>,
    },
    /// List the functions and aliases that run on an environment, and which versions are behind it
    #[command(after_help = example("fissile env impact --name python"))]
    Impact(Get),
    /// Wait for a condition
    #[command(after_help = example("fissile env wait --name python --for condition=Ready"))]
    Wait(Wait),
}

#[derive(Args)]
pub struct Flags {
    /// One of Fissile's runtimes: fills in this install's image and builder
    #[arg(long, value_name = "NAME")]
    runtime: Option<Runtime>,
    /// The runtime's image
    #[arg(long)]
    image: Option<String>,
    /// Warm pods to keep [default: 3]
    #[arg(long, value_name = "N", value_parser = count())]
    poolsize: Option<i32>,
    /// The builder's image
    #[arg(long, value_name = "IMAGE")]
    builder: Option<String>,
    /// The builder's command [default: build]
    #[arg(long, value_name = "COMMAND")]
    buildcmd: Option<String>,
    /// Hand zips and tars to the runtime without unpacking them
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    keeparchive: Option<bool>,
    /// Seconds that an evicted pod has to finish its calls [default: 90]
    #[arg(long, visible_alias = "period", value_name = "SECONDS")]
    graceperiod: Option<u32>,
    /// The Secret for pulling the images
    #[arg(long, value_name = "SECRET")]
    imagepullsecret: Option<String>,
    /// With Istio, inject no sidecar
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    externalnetwork: Option<bool>,
    /// A variable of the runtime container
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    runtime_env: Vec<Pair>,
    /// A variable of the builder container
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    builder_env: Vec<Pair>,
    #[command(flatten)]
    resources: Resources,
    #[command(flatten)]
    metadata: Metadata,
}

impl Flags {
    /// Turns `--runtime` into the images that no other flag names.
    async fn with_images(mut self, session: &Session, is_offline: bool) -> Result<Self> {
        let Some(runtime) = self.runtime else { return Ok(self) };
        let images = if is_offline { runtime.images_for_a_file(session).await } else { runtime.images(session).await };
        let Images { runtime, builder } = images?;
        self.image.get_or_insert(runtime);
        self.builder.get_or_insert(builder);
        Ok(self)
    }

    fn apply(&self, environment: &mut Environment) -> Result<()> {
        let name = environment.name_any();
        let spec = &mut environment.spec;
        set(&mut spec.runtime.image, &self.image);
        set(&mut spec.poolsize, &self.poolsize);
        set(&mut spec.builder.image, &self.builder);
        if self.builder.as_ref().is_some_and(|image| !image.is_empty()) {
            ensure!(spec.version != 1, "an environment of --version 1 cannot have a builder");
            if spec.builder.command.is_empty() {
                spec.builder.command = "build".into();
            }
        }
        set(&mut spec.builder.command, &self.buildcmd);
        set(&mut spec.keeparchive, &self.keeparchive);
        set(&mut spec.termination_grace_period, &self.graceperiod.map(i64::from));
        set(&mut spec.imagepullsecret, &self.imagepullsecret);
        set(&mut spec.allow_access_to_external_network, &self.externalnetwork);
        set_variables(&mut spec.runtime.container, &name, &self.runtime_env);
        set_variables(&mut spec.builder.container, "builder", &self.builder_env);
        self.resources.apply(&mut spec.resources)?;
        self.metadata.apply(&mut environment.metadata)
    }

    fn warn(&self, environment: &Environment) {
        match self.poolsize {
            Some(_) if environment.spec.version != 3 => warning!("below --version 3 the pool has always 3 pods"),
            Some(0) => warning!("with --poolsize 0, each cold start waits for a new pod"),
            _ => {}
        }
    }
}

/// `name` is for a container that has none yet.
fn set_variables(container: &mut Option<Box<Container>>, name: &str, variables: &[Pair]) {
    if variables.is_empty() {
        return;
    }
    let container = container.get_or_insert_default();
    container.env = Some(variables.iter().map(variable).collect());
    if container.name.is_empty() {
        container.name = name.to_owned();
    }
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Create { named, version, flags, target } => {
                let flags = flags.with_images(session, target.is_offline()).await?;
                let mut environment: Environment = target.new_object(session, &named.name);
                environment.spec.version = version.into();
                environment.spec.poolsize = 3;
                environment.spec.termination_grace_period = Some(90);
                flags.apply(&mut environment)?;
                flags.warn(&environment);
                target.create(session, &environment).await
            }
            Self::Get(get) => get.run(session, KIND).await,
            Self::Update { named, flags } => {
                let flags = flags.with_images(session, false).await?;
                let updated = saving::update(session, &named, &|environment| flags.apply(environment)).await?;
                flags.warn(&updated);
                Ok(())
            }
            Self::Delete { delete, force } => delete.run(session, KIND, force).await,
            Self::List(list) => list.run(session, KIND).await,
            Self::Pods { get, executortype } => {
                let environment = get.named.get_as(session).await?;
                let mut pods = logs::pods_of_environment(session.cluster().await?, &environment).await?;
                if let Some(executor) = executortype {
                    pods.retain(|pod| logs::has_label(pod, labels::EXECUTOR_TYPE, &executor));
                }
                table::print_pods(pods, get.output.format)
            }
            Self::Impact(get) => super::alias::print_impact(session, &get).await,
            Self::Wait(wait) => wait.run(session, KIND).await,
        }
    }
}
