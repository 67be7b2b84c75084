//! What is to run: one function from flags, or all that a spec directory holds.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Args, ValueEnum};
use fissile_crds::routes::Route;
use fissile_crds::{Archive, DataReference, Environment, Executor, Function, FunctionReference, HttpTrigger};
use fissile_crds::{Object, Origin, Package, TimeTrigger};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;

use super::files::{Code, Selection, Stamp};
use super::values::DataFlags;
use crate::commands::httptrigger;
use crate::finishing::finished;
use crate::kind::Kind;
use crate::resource::Resource;
use crate::runtime::Runtime;
use crate::spec::local::Specs;
use crate::{object, spec};

pub const LOCAL_HOSTS: [&str; 2] = ["127.0.0.1", "localhost"];

#[derive(Default)]
pub struct Project {
    pub functions: Vec<LocalFunction>,
    pub routes: Vec<HttpTrigger>,
    pub timers: Vec<TimeTrigger>,
    pub config_maps: Vec<ConfigMap>,
}

pub struct LocalFunction {
    pub object: Function,
    pub environment: Option<Environment>,
    /// Or why it cannot run here.
    pub code: Result<Code, String>,
    /// Whether its libraries have yet to be installed.
    pub is_source: bool,
    /// `None` leaves it to the names of its files.
    pub runtime: Option<Runtime>,
}

pub enum Input {
    Flags(Arc<Project>),
    Specs { source: spec::Source, namespace: String, runtime: Option<Runtime> },
}

impl Input {
    /// Differs whenever [`read`](Self::read) might.
    pub fn stamps(&self) -> Vec<Stamp> {
        let Self::Specs { source, .. } = self else { return Vec::new() };
        source.files().iter().filter_map(|path| Stamp::of(path)).collect()
    }

    pub fn read(&self) -> Result<Arc<Project>> {
        match self {
            Self::Flags(project) => Ok(project.clone()),
            Self::Specs { source, namespace, runtime } => {
                from_specs(&Specs::read(source, namespace)?, *runtime).map(Arc::new)
            }
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Code")]
pub struct CodeFlags {
    /// One file to run
    #[arg(long, value_name = "FILE")]
    code: Option<PathBuf>,
    /// A folder, a zip or a tar to run; it outranks --code
    #[arg(long, visible_alias = "deployarchive", value_name = "PATH")]
    deploy: Option<PathBuf>,
    /// First install the libraries that the code asks for, as a build would
    #[arg(long)]
    build: bool,
    /// The entry point, as the runtime reads it
    #[arg(long, visible_alias = "entry", value_name = "NAME")]
    entrypoint: Option<String>,
    /// The function's name
    #[arg(long, default_value = "local")]
    pub name: String,
    /// The language [default: by the Environment's image, then by the names of the files]
    #[arg(long, value_name = "NAME")]
    pub runtime: Option<Runtime>,
    /// An Environment's name, which serves only to tell the language
    #[arg(long)]
    env: Option<String>,
    /// An image's name, which serves only to tell the language
    #[arg(long)]
    image: Option<String>,
    /// Accepted for Fission's sake; both of our runtimes take every version's code
    #[arg(long, hide = true)]
    env_version: Option<u8>,
}

impl CodeFlags {
    pub fn is_given(&self) -> bool {
        self.code.is_some() || self.deploy.is_some()
    }

    /// The function gets every Secret and ConfigMap of `values`. A `route` with no path takes all paths and methods.
    pub fn project(&self, namespace: &str, route: Option<&httptrigger::Path>, values: &DataFlags) -> Result<Project> {
        let path = self.deploy.as_ref().or(self.code.as_ref()).context("give --code or --deploy")?;
        let metadata = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(metadata.is_dir() || metadata.is_file(), "{} is neither a file nor a folder", path.display());

        let mut function: Function = object::new(Some(namespace), &self.name);
        let reference = |name: &str| DataReference { name: name.into(), ..DataReference::default() };
        function.spec.secrets = values.secret_names().map(reference).collect();
        function.spec.configmaps = values.config_map_names().map(reference).collect();
        function.spec.package.function_name = self.entrypoint.clone().unwrap_or_default();
        (function.spec.environment.name, function.spec.package.packageref.name) = ("local".into(), "local".into());
        finished(&function)?;

        let routes = route.map_or(Ok(Vec::new()), |path| routes_to(&function, path))?;
        let function = LocalFunction {
            object: function,
            environment: None,
            code: Ok(Code::Files(Selection::of(path))),
            is_source: self.build,
            runtime: self.runtime.or(self.image.iter().chain(&self.env).find_map(|name| runtime_named_in(name))),
        };
        Ok(Project { functions: vec![function], routes, ..Project::default() })
    }
}

fn routes_to(function: &Function, path: &httptrigger::Path) -> Result<Vec<HttpTrigger>> {
    let mut route: HttpTrigger = object::new(function.namespace().as_deref(), "local");
    route.spec.functionref = FunctionReference::named(function.name_any());
    (route.spec.prefix, route.spec.methods) = ("/".into(), vec!["ANY".into()]);
    path.apply(&mut route.spec);
    // The router gives the path `/` only to a route with a host.
    let hosts = if route.path() == "/" { &LOCAL_HOSTS[..] } else { &[""] };
    let with_host = |host: &&str| {
        let mut route = route.clone();
        (route.metadata.name, route.spec.host) = (Some(format!("local{host}")), (*host).to_owned());
        Route::new(&route, None).map(|_| route).map_err(|problem| anyhow!("the route: {}", problem.message))
    };
    hosts.iter().map(with_host).collect()
}

fn from_specs(specs: &Specs, runtime: Option<Runtime>) -> Result<Project> {
    let (environments, packages) = (specs.all::<Environment>(Kind::Environment)?, specs.all::<Package>(Kind::Package)?);
    let local = |function: Function| {
        let environment = find(&environments, &function, function.environment_name()).cloned();
        let package = function.inline_package().map(|spec| Package::new("inline", spec));
        let package = package.as_ref().or_else(|| find(&packages, &function, function.package_name().as_deref()));
        let image = environment.as_ref().map(|environment| environment.spec.runtime.image.as_str());
        let named = image.into_iter().chain(function.environment_name()).find_map(runtime_named_in);
        let code = code_of(specs, &function, package).map_err(|error| format!("{error:#}"));
        let is_source = matches!(package.and_then(Package::origin), Some(Origin::Source(_)));
        if let Some(package) = package.filter(|it| is_source && !["", "build"].contains(&it.spec.buildcmd.as_str())) {
            warning!(
                "the buildcmd of Package '{}' is not run here; only its libraries are installed",
                package.name_any()
            );
        }
        if function.spec.state.is_some() {
            warning!("keyed state needs a cluster, so function '{}' has none here", function.name_any());
        }
        LocalFunction { object: function, environment, code, is_source, runtime: runtime.or(named) }
    };
    for kind in [Kind::KubernetesWatchTrigger, Kind::MessageQueueTrigger].into_iter().filter(|kind| specs.has(*kind)) {
        warning!("a {kind} needs a cluster, and calls nothing here");
    }
    let functions: Vec<_> = specs.all(Kind::Function)?.into_iter().map(local).collect();
    ensure!(!functions.is_empty(), "the specs hold no Function");
    let mut routes: Vec<HttpTrigger> = specs.all(Kind::HttpTrigger)?;
    for route in routes.iter().filter(|route| !route.spec.invocation_mode.is_empty()) {
        warning!("asynchronous calls need a cluster, so route '{}' answers 501 here", route.name_any());
    }
    // There are no versions here: every name of a function leads to the code in the files.
    for FunctionReference { alias, version, .. } in routes.iter_mut().map(|route| &mut route.spec.functionref) {
        (*alias, *version) = Default::default();
    }
    Ok(Project {
        functions,
        routes,
        timers: specs.all(Kind::TimeTrigger)?,
        config_maps: specs.all(Resource::ConfigMap)?,
    })
}

fn find<'a, K: Object>(objects: &'a [K], beside: &Function, name: Option<&str>) -> Option<&'a K> {
    objects.iter().find(|object| object.namespace() == beside.namespace() && object.meta().name.as_deref() == name)
}

fn code_of(specs: &Specs, function: &Function, package: Option<&Package>) -> Result<Code> {
    ensure!(function.executor() != Executor::Container, "it runs an image, which needs a cluster");
    let package = package.context("its Package is not in the specs")?;
    let archive: &Archive = match package.origin().context("its Package has no code")? {
        Origin::Deployment(_) => &package.spec.deployment,
        Origin::Source(_) => &package.spec.source,
    };
    match (archive.literal(), specs.recipe(&archive.url)) {
        (Some(bytes), _) => Ok(Code::Literal(bytes.into())),
        (_, Some(recipe)) => Ok(Code::Files(Selection::Recipe(recipe))),
        _ => bail!("its code is not on this machine; only an archive:// or a literal runs here"),
    }
}

/// As in `fissile-node`, `fission/python-env` or `nodejs`.
fn runtime_named_in(name: &str) -> Option<Runtime> {
    let last = Path::new(name).file_name()?.to_str()?;
    Runtime::value_variants().iter().copied().find(|runtime| last.contains(runtime.name()))
}
