use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use clap::{ArgGroup, Args, Subcommand};
use fissile_crds::{FunctionReference, HttpTrigger, HttpTriggerSpec, ParentReference, RouteConfig};

use super::access_flags::RouteAccess;
use super::pin::TriggerPin;
use super::saving::{self, NewTrigger};
use crate::flag_values::{Pair, method, pair, set, set_list, with_leading_slash};
use crate::help::{example, required};
use crate::json::Fields;
use crate::kind::{Kind, KindExt};
use crate::session::Session;
use crate::table;
use crate::verbs::{Delete, Get, List, Named, Wait, referring};

const KIND: Kind = Kind::HttpTrigger;

#[derive(Subcommand)]
pub enum Command {
    /// Give a function a URL
    #[command(mut_arg("function", required))]
    #[command(group(ArgGroup::new("path").args(["url", "prefix"]).required(true).multiple(true)))]
    #[command(after_help = example("fissile route create --name hello --function hello --url /hello --method POST"))]
    Create {
        #[command(flatten)]
        flags: Flags,
        #[command(flatten)]
        new: NewTrigger,
    },
    /// Show a route
    #[command(after_help = example("fissile route get --name hello"))]
    Get(Get),
    /// Change a route
    #[command(after_help = example(
        "fissile route update --name hello --function old --weight 90 --function new --weight 10"
    ))]
    Update {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        flags: Flags,
    },
    /// Delete a route, or all routes of a function
    #[command(mut_arg("name", |name| name.required(false).required_unless_present("function")))]
    #[command(after_help = example("fissile route delete --function hello"))]
    Delete {
        #[command(flatten)]
        delete: Delete,
        /// Delete the routes to this function
        #[arg(long, conflicts_with = "name")]
        function: Option<String>,
    },
    /// List routes
    #[command(after_help = example("fissile route list --function hello"))]
    List {
        #[command(flatten)]
        list: List,
        /// Only the routes to this function
        #[arg(long)]
        function: Option<String>,
    },
    /// Wait for a condition
    #[command(after_help = example("fissile route wait --name hello --for condition=Ready"))]
    Wait(Wait),
}

#[derive(Args, Default)]
#[command(next_help_heading = "Route")]
pub struct Path {
    /// The exact path, which may hold {variables}
    #[arg(long, value_name = "PATH")]
    url: Option<String>,
    /// A path, with all below it; outranks --url
    #[arg(long, value_name = "PATH")]
    prefix: Option<String>,
    /// A method to answer, or ANY [default: GET]
    #[arg(long, value_parser = method_or_any)]
    method: Vec<String>,
}

impl Path {
    pub fn is_given(&self) -> bool {
        self.url.iter().chain(&self.prefix).any(|path| !path.is_empty())
    }

    pub fn apply(&self, spec: &mut HttpTriggerSpec) {
        if self.is_given() {
            spec.relativeurl = with_leading_slash(self.url.as_deref().unwrap_or_default());
            spec.prefix = with_leading_slash(self.prefix.as_deref().unwrap_or_default());
        }
        if !self.method.is_empty() {
            spec.method.clear();
            spec.methods.clear();
        }
        for method in &self.method {
            if !spec.methods.contains(method) {
                spec.methods.push(method.clone());
            }
        }
        if spec.method.is_empty() && spec.methods.is_empty() {
            spec.methods.push("GET".into());
        }
    }
}

#[derive(Args)]
pub struct Flags {
    /// The function to call; give two with --weight to share the traffic
    #[arg(long)]
    function: Vec<String>,
    /// The percentage of each --function, in the same order
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(0..=100))]
    weight: Vec<u8>,
    #[command(flatten)]
    pin: TriggerPin,
    #[command(flatten)]
    path: Path,
    /// Show the function the whole path, prefix included
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    keepprefix: Option<bool>,
    /// Answer only this Host header
    #[arg(long)]
    host: Option<String>,
    /// With async, every call is stored, answered with 202 and run later [default: sync]
    #[arg(long, value_name = "MODE", value_parser = invocation_mode)]
    invocation_mode: Option<String>,
    #[command(flatten)]
    access: RouteAccess,
    #[command(flatten)]
    exposure: Exposure,
}

#[derive(Args)]
#[command(next_help_heading = "Ingress and Gateway")]
struct Exposure {
    /// Create an Ingress
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    createingress: Option<bool>,
    /// The Ingress's host and path; - goes back to the route's
    #[arg(long, value_name = "HOST=PATH")]
    ingressrule: Option<String>,
    /// An annotation of the Ingress; - removes all
    #[arg(long, value_name = "KEY=VALUE")]
    ingressannotation: Vec<String>,
    /// The Ingress's TLS Secret; - removes it
    #[arg(long, value_name = "SECRET")]
    ingresstls: Option<String>,
    /// What exposes the route
    #[arg(long, value_name = "PROVIDER", value_parser = ["ingress", "gateway"])]
    route_provider: Option<String>,
    /// A host name to expose
    #[arg(long, value_name = "HOST")]
    route_host: Vec<String>,
    /// The path to expose
    #[arg(long, value_name = "PATH")]
    route_path: Option<String>,
    /// An annotation of the Ingress or HTTPRoute
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    route_annotation: Vec<Pair>,
    /// The TLS Secret, for the ingress provider
    #[arg(long, value_name = "SECRET")]
    route_tls: Option<String>,
    /// A Gateway to attach to, as NAME or NAMESPACE/NAME
    #[arg(long)]
    gateway: Vec<String>,
}

impl Exposure {
    fn apply_ingress(&self, spec: &mut HttpTriggerSpec) -> Result<()> {
        set(&mut spec.createingress, &self.createingress);
        let config = &mut spec.ingressconfig;
        if let Some(rule) = &self.ingressrule {
            let parts = if rule == "-" { Some(("", "")) } else { rule.split_once('=') };
            let Some((host, path)) = parts else { bail!("--ingressrule: '{rule}' is not HOST=PATH") };
            config.host = host.into();
            config.path = path.into();
        }
        for annotation in &self.ingressannotation {
            match pair(annotation) {
                Ok(pair) => config.annotations.extend([pair]),
                Err(_) if annotation == "-" => config.annotations.clear(),
                Err(_) => bail!("--ingressannotation: '{annotation}' is not KEY=VALUE"),
            }
        }
        set(&mut config.tls, &self.ingresstls.as_deref().map(|secret| if secret == "-" { "" } else { secret }));
        Ok(())
    }

    fn apply_route_config(&self, spec: &mut HttpTriggerSpec) -> Result<()> {
        let mut config = spec.route_config.clone().unwrap_or_default();
        set(&mut config.provider, &self.route_provider);
        set_list(&mut config.hostnames, self.route_host.clone());
        set(&mut config.path, &self.route_path);
        config.annotations.extend(self.route_annotation.clone());
        set(&mut config.tls, &self.route_tls);
        let parent = |gateway: &String| {
            let (namespace, name) = gateway.split_once('/').unwrap_or(("", gateway));
            ParentReference { namespace: namespace.into(), name: name.into(), ..ParentReference::default() }
        };
        set_list(&mut config.gateway.parent_refs, self.gateway.iter().map(parent));
        if config != RouteConfig::default() {
            ensure!(!config.provider.is_empty(), "these flags need --route-provider");
            spec.route_config = Some(config);
        }
        Ok(())
    }
}

fn method_or_any(text: &str) -> Result<String, &'static str> {
    if text.eq_ignore_ascii_case("any") { Ok("ANY".into()) } else { method(text) }
}

fn invocation_mode(text: &str) -> Result<String, &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "async" => Ok("async".into()),
        "sync" | "" => Ok(String::new()),
        _ => Err("expected async or sync"),
    }
}

impl Flags {
    fn apply(&self, HttpTrigger { spec, .. }: &mut HttpTrigger) -> Result<()> {
        match (self.function.as_slice(), self.weight.as_slice()) {
            ([], []) => self.pin.apply(&mut spec.functionref, None),
            ([only], [] | [100]) => self.pin.apply(&mut spec.functionref, Some(only)),
            (functions, weights) => {
                spec.functionref = weighted(functions, weights)?;
                self.pin.apply(&mut spec.functionref, None);
            }
        }
        self.path.apply(spec);
        set(&mut spec.keep_prefix, &self.keepprefix);
        set(&mut spec.host, &self.host);
        set(&mut spec.invocation_mode, &self.invocation_mode);
        self.access.apply(spec)?;
        self.exposure.apply_ingress(spec)?;
        self.exposure.apply_route_config(spec)
    }
}

fn weighted(functions: &[String], weights: &[u8]) -> Result<FunctionReference> {
    let functionweights: BTreeMap<_, _> =
        functions.iter().cloned().zip(weights.iter().copied().map(i32::from)).collect();
    let is_paired = functionweights.len() == functions.len() && functions.len() == weights.len();
    ensure!(is_paired, "give different functions, and one --weight for each --function");
    let total: i32 = functionweights.values().sum();
    ensure!(total == 100, "the weights add up to {total}, not to 100");
    Ok(FunctionReference {
        r#type: FunctionReference::BY_WEIGHTS.into(),
        functionweights,
        ..FunctionReference::default()
    })
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Create { flags, new } => new.create(session, &|it| flags.apply(it)).await,
            Self::Get(get) => get.run(session, KIND).await,
            Self::Update { named, flags } => saving::update(session, &named, &|it| flags.apply(it)).await.map(drop),
            Self::Delete { delete, function: None } => delete.run(session, KIND, true).await,
            Self::Delete { delete, function: Some(function) } => {
                let triggers = referring(session, KIND, (Kind::Function, &function)).await?;
                ensure!(!triggers.is_empty() || delete.ignorenotfound, "no route leads to function '{function}'");
                for trigger in triggers {
                    session.cluster().await?.delete(KIND, &trigger).await?;
                    say!("trigger '{}' deleted", trigger.name());
                }
                Ok(())
            }
            Self::List { list, function } => {
                let mut triggers = list.objects(session, KIND).await?;
                triggers.retain(|it| function.as_ref().is_none_or(|name| KIND.refers_to(it, (Kind::Function, name))));
                table::print_objects(KIND, triggers, list.output.format)
            }
            Self::Wait(wait) => wait.run(session, KIND).await,
        }
    }
}
