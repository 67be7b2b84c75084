//! Creates and updates functions, with their packages and routes.

use anyhow::{Context, Result, ensure};
use clap::Args;
use fissile_crds::{Executor, Function, FunctionReference, HttpTrigger, Package};
use fissile_wire::ports;
use k8s_openapi::api::core::v1::{self as core, PodSpec};
use kube::ResourceExt;
use serde_json::Value;
use uuid::Uuid;

use super::KIND;
use super::check::Check;
use super::flags::{Common, Image, Loaded, http_port};
use crate::commands::code_flags::{Code, CodeFlags};
use crate::commands::saving::{self, SpecFlags};
use crate::commands::{httptrigger, package};
use crate::finishing::finished;
use crate::flag_values::set;
use crate::json::Fields;
use crate::kind::{Kind, KindExt};
use crate::object::Edit;
use crate::session::Session;
use crate::verbs::{Named, names};
use crate::{spec, table};

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    named: Named,
    /// The environment; with --pkg, the package's wins
    #[arg(long)]
    env: Option<String>,
    /// An existing package to run
    #[arg(long, visible_alias = "pkg", value_name = "PACKAGE")]
    pkgname: Option<String>,
    #[command(flatten)]
    check: Check,
    #[command(flatten)]
    code: CodeFlags,
    #[command(flatten)]
    loaded: Loaded,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    target: SpecFlags,
}

impl Flags {
    fn apply(&self, function: &mut Function) -> Result<()> {
        self.loaded.apply(&mut function.spec);
        self.common.apply(function)
    }

    fn environment_of(&self, package: &Package) -> String {
        let environment = &package.spec.environment.name;
        if self.env.as_ref().is_some_and(|asked| asked != environment) {
            warning!("using the environment of Package '{}', which is '{environment}'", package.name_any());
        }
        environment.to_owned()
    }

    async fn existing_package(&self, session: &Session, name: &str) -> Result<Package> {
        let place = if self.target.is_offline() { "the specs" } else { &format!("namespace {}", session.namespace) };
        self.target.find(session, name).await?.with_context(|| format!("no Package '{name}' in {place}"))
    }
}

#[derive(Args)]
pub struct Create {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    route: httptrigger::Path,
}

fn new_function(session: &Session, target: &SpecFlags, name: &str, executor: Executor) -> Function {
    let mut function: Function = target.new_object(session, name);
    let spec = &mut function.spec;
    spec.function_timeout = 60;
    spec.idletimeout = Some(120);
    spec.invoke_strategy.strategy_type = "execution".into();
    spec.invoke_strategy.execution_strategy.executor_type = executor.as_str().into();
    spec.invoke_strategy.execution_strategy.specialization_timeout = 120;
    function
}

/// The function's name, cut so that it fits in 63 characters with a UUID.
pub(super) fn package_name(function: &str) -> String {
    format!("{}-{}", function.chars().take(26).collect::<String>(), Uuid::new_v4())
}

impl Create {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (flags, target, name) = (&self.flags, &self.flags.target, self.flags.named.name.as_str());
        let code = flags.code.read(target).await?;
        let package = match &flags.pkgname {
            Some(existing) => {
                ensure!(code.is_empty(), "--pkg names the code already; change it with 'pkg update'");
                flags.existing_package(session, existing).await?
            }
            None => {
                ensure!(
                    flags.code.has_files(),
                    "give the function's code with --code, --deploy, --src, --oci or --pkg"
                );
                let environment = flags.env.as_ref().context("give the function's environment with --env")?;
                package::new_package(session, target, &package_name(name), environment, &code)
            }
        };

        let mut function = new_function(session, target, name, Executor::PoolManager);
        function.spec.environment.name = flags.environment_of(&package);
        function.spec.package.packageref.name = package.name_any();
        function.spec.concurrency = 500;
        function.spec.requests_per_pod = 1;
        flags.apply(&mut function)?;
        let route = self.route.is_given().then(|| {
            let mut route: HttpTrigger = target.new_object(session, &Uuid::new_v4().to_string());
            route.spec.functionref = FunctionReference::named(name);
            self.route.apply(&mut route.spec);
            route
        });

        let mut objects = vec![(KIND, finished(&function)?)];
        if flags.pkgname.is_none() {
            objects.insert(0, (Kind::Package, finished(&package)?));
        }
        if let Some(route) = &route {
            objects.push((Kind::HttpTrigger, finished(route)?));
        }
        if target.is_offline() {
            let documents = code.recipes.into_iter().chain(objects.into_iter().map(|(_, object)| object));
            return target.write(session, KIND, documents.collect());
        }
        let is_taken = target.find::<Function>(session, name).await?.is_some();
        ensure!(!is_taken, "function '{name}' exists already in namespace {}; use 'fn update'", session.namespace);
        code.upload(session).await?;
        create_all_or_none(session, &objects).await?;
        for (kind, object) in objects.iter().filter(|(kind, _)| *kind != Kind::HttpTrigger) {
            say!("{} '{}' created", kind.noun(), object.name());
        }
        if let Some(route) = route {
            say!("route created: [{}] {} -> {name}", table::methods(&route).replace(',', " "), route.path());
        }
        flags.check.run(session, name).await
    }
}

async fn create_all_or_none(session: &Session, objects: &[(Kind, Value)]) -> Result<()> {
    let (cluster, mut made) = (session.cluster().await?, Vec::new());
    for (kind, object) in objects {
        match cluster.create(*kind, object).await {
            Ok(created) => made.push((*kind, created)),
            Err(error) => {
                for (kind, created) in made.iter().rev() {
                    if let Err(error) = cluster.delete(*kind, created).await {
                        warning!("{kind} '{}' is left behind: {error:#}", created.name());
                    }
                }
                return Err(error);
            }
        }
    }
    Ok(())
}

#[derive(Args)]
pub struct Update {
    /// Change the package's code even if other functions use it
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Update {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (flags, target, name) = (&self.flags, &self.flags.target, self.flags.named.name.as_str());
        let code = flags.code.read(target).await?;
        let function: Function = match target.is_offline() {
            true => target.find(session, name).await?.with_context(|| format!("no function '{name}' in the specs"))?,
            false => flags.named.get_as(session).await?,
        };
        let runs_an_image = function.executor() == Executor::Container;
        ensure!(!runs_an_image, "function '{name}' runs an image; use 'fn update-container'");

        let environment = match &flags.pkgname {
            Some(other) => Some(flags.environment_of(&flags.existing_package(session, other).await?)),
            None => flags.env.clone(),
        };
        let edit = |function: &mut Function| {
            set(&mut function.spec.environment.name, &environment);
            set(&mut function.spec.package.packageref.name, &flags.pkgname);
            flags.apply(function)
        };
        // A flag that is wrong must not leave new code under the old settings.
        let mut edited = function.clone();
        edit(&mut edited)?;
        finished(&edited)?;
        self.update_package(session, &edited, &code, function.environment_name()).await?;
        update(session, target, &flags.named, &edit).await?;
        flags.check.run(session, name).await
    }

    async fn update_package(
        &self,
        session: &Session,
        function: &Function,
        code: &Code,
        was: Option<&str>,
    ) -> Result<()> {
        let flags = &self.flags;
        let environment = flags.env.clone().filter(|name| flags.pkgname.is_none() && Some(name.as_str()) != was);
        if code.is_empty() && environment.is_none() {
            return Ok(());
        }
        let name = &function.spec.package.packageref.name;
        ensure!(!name.is_empty(), "this function holds its code inline; give it a package with --pkg");
        if !self.force {
            let mut others = flags.target.users_of(session, name).await?;
            others.retain(|other| other.name() != function.name_any());
            ensure!(
                others.is_empty(),
                "Package '{name}' is also used by {}; use --force to update them all",
                names(&others)
            );
        }
        package::update(session, &flags.target, name, code, &environment).await
    }
}

async fn update(session: &Session, target: &SpecFlags, named: &Named, edit: Edit<'_, Function>) -> Result<()> {
    match target.is_offline() {
        true => spec::files::edit(&target.specdir, target.dry, &session.namespace, &named.name, &[], edit),
        false => saving::update(session, named, edit).await.map(drop),
    }
}

#[derive(Args)]
pub struct Container {
    #[command(flatten)]
    named: Named,
    #[command(flatten)]
    image: Image,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    target: SpecFlags,
}

impl Container {
    fn apply(&self, function: &mut Function) -> Result<()> {
        self.image.apply(function)?;
        self.common.apply(function)
    }

    pub async fn create(self, session: &Session) -> Result<()> {
        let mut function = new_function(session, &self.target, &self.named.name, Executor::Container);
        let container = core::Container {
            name: self.named.name.clone(),
            ports: Some(http_port(ports::RUNTIME)),
            ..core::Container::default()
        };
        let pod =
            PodSpec { containers: vec![container], termination_grace_period_seconds: Some(360), ..PodSpec::default() };
        function.spec.podspec = Some(pod.into());
        self.apply(&mut function)?;
        self.target.create(session, &function).await
    }

    pub async fn update(self, session: &Session) -> Result<()> {
        update(session, &self.target, &self.named, &|function| self.apply(function)).await
    }
}
