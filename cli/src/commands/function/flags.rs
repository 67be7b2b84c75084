//! The flags that become fields of a Function. On an update, a list that is given replaces the old one.

use anyhow::{Context, Result, bail};
use clap::Args;
use fissile_crds::{ExecutionStrategy, Executor, Function, FunctionSpec, ProvisionedWindow, Streaming, cpu_metric};
use k8s_openapi::api::core::v1::{ContainerPort, LocalObjectReference};
use kube::ResourceExt;

use super::configuration::Configuration;
use super::durable_flags::{Asynchronous, Keyed};
use crate::commands::access_flags::FunctionAccess;
use crate::commands::object_flags::{Metadata, Resources};
use crate::flag_values::{count, set, set_list};

/// For every executor.
#[derive(Args)]
#[command(next_help_heading = "Execution")]
pub struct Common {
    /// How long a call may take [default: 60]
    #[arg(long, visible_alias = "ft", value_name = "SECONDS", value_parser = count())]
    fntimeout: Option<i32>,
    /// How long an idle pod stays [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = count())]
    idletimeout: Option<i32>,
    /// The fewest pods, for newdeploy and container [default: 1]
    #[arg(long, value_name = "N", value_parser = count())]
    minscale: Option<i32>,
    /// The most pods, for newdeploy and container [default: 1, or --minscale]
    #[arg(long, value_name = "N", value_parser = count())]
    maxscale: Option<i32>,
    /// The CPU use at which newdeploy and container add pods
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(1..=100))]
    targetcpu: Option<u8>,
    /// auto publishes a version at each change; with manual, only 'fn publish' does. Both collect old versions
    #[arg(long, value_name = "MODE", value_parser = ["auto", "manual", "off"])]
    versioning: Option<String>,
    /// How many of the newest versions to keep, beside those in use [default: 10]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(1..))]
    retain_versions: Option<i32>,
    #[command(flatten)]
    configuration: Configuration,
    #[command(flatten)]
    resources: Resources,
    #[command(flatten)]
    metadata: Metadata,
    #[command(flatten)]
    asynchronous: Asynchronous,
    #[command(flatten)]
    keyed: Keyed,
    #[command(flatten)]
    access: FunctionAccess,
}

impl Common {
    pub fn apply(&self, function: &mut Function) -> Result<()> {
        if function.executor() != Executor::PoolManager {
            self.scale(&mut function.spec.invoke_strategy.execution_strategy);
        } else if self.minscale.is_some() || self.maxscale.is_some() || self.targetcpu.is_some() {
            warning!("--minscale, --maxscale and --targetcpu have no effect on a poolmgr function");
        }
        let spec = &mut function.spec;
        set(&mut spec.function_timeout, &self.fntimeout);
        set(&mut spec.idletimeout, &self.idletimeout);
        self.version(spec)?;
        self.asynchronous.apply(spec)?;
        self.keyed.apply(spec);
        self.access.apply(spec);
        self.configuration.apply(spec);
        self.resources.apply(&mut spec.resources)?;
        self.metadata.apply(&mut function.metadata)
    }

    fn version(&self, spec: &mut FunctionSpec) -> Result<()> {
        match self.versioning.as_deref() {
            None => {}
            Some("off") => spec.versioning = None,
            Some(mode) => spec.versioning.get_or_insert_default().mode = mode.into(),
        }
        if self.retain_versions.is_some() {
            let versioning = spec.versioning.as_mut().context("--retain-versions needs --versioning auto or manual")?;
            versioning.retain = self.retain_versions;
        }
        Ok(())
    }

    fn scale(&self, strategy: &mut ExecutionStrategy) {
        let never_scaled = strategy.max_scale == 0;
        if never_scaled {
            strategy.min_scale = 1;
        }
        set(&mut strategy.min_scale, &self.minscale);
        strategy.max_scale = self.maxscale.unwrap_or(strategy.max_scale.max(strategy.min_scale).max(1));
        if let Some(percent) = self.targetcpu {
            strategy
                .hpa_metrics
                .retain(|metric| metric.resource.as_ref().is_none_or(|resource| resource.name != "cpu"));
            strategy.hpa_metrics.push(cpu_metric(percent.into()));
            strategy.target_cpu_percent = 0;
        }
    }
}

/// For a function that is loaded into an Environment's pod.
#[derive(Args)]
#[command(next_help_heading = "Execution")]
pub struct Loaded {
    /// What the runtime calls, such as main.handler
    #[arg(long, visible_alias = "entry", value_name = "NAME")]
    entrypoint: Option<String>,
    /// What runs its pods [default: poolmgr]
    #[arg(long, value_name = "TYPE", value_parser = ["poolmgr", "newdeploy"])]
    executortype: Option<String>,
    /// How long loading may take; at least 120 [default: 120]
    #[arg(long, visible_alias = "st", value_name = "SECONDS", value_parser = count())]
    specializationtimeout: Option<i32>,
    /// The most pods, for poolmgr [default: 500]
    #[arg(long, visible_alias = "con", value_name = "N", value_parser = count())]
    concurrency: Option<i32>,
    /// Calls that one pod takes at a time [default: 1]
    #[arg(long, visible_alias = "rpp", value_name = "N", value_parser = count())]
    requestsperpod: Option<i32>,
    /// Use a new pod for each call
    #[arg(long, visible_alias = "yolo", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL")]
    onceonly: Option<bool>,
    /// Loaded pods that idleness does not remove [default: 0]
    #[arg(long, value_name = "N", value_parser = count())]
    retainpods: Option<i32>,
    /// Pods to keep loaded ahead of calls; 0 turns it off
    #[arg(long, value_name = "N", value_parser = count())]
    provisioned_concurrency: Option<i32>,
    /// Another number for a time, as name=day;start=0 9 * * *;duration=10h;target=5
    #[arg(long, value_name = "WINDOW", value_parser = window)]
    provisioned_schedule: Vec<ProvisionedWindow>,
    /// Bound a call by its pauses, in place of --fntimeout
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    streaming: Option<bool>,
    /// What a streaming function speaks [default: auto]
    #[arg(long, value_name = "NAME", value_parser = ["auto", "sse", "chunked", "websocket"])]
    streamingprotocol: Option<String>,
    /// The longest pause of a stream [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = count())]
    streamingidletimeout: Option<i32>,
    /// The longest stream; 0 is no limit [default: 0]
    #[arg(long, value_name = "SECONDS", value_parser = count())]
    streamingmaxduration: Option<i32>,
}

fn window(text: &str) -> Result<ProvisionedWindow> {
    let mut window = ProvisionedWindow::default();
    for part in text.split(';').map(str::trim).filter(|part| !part.is_empty()) {
        match part.split_once('=') {
            Some(("name", name)) => window.name = name.into(),
            Some(("start", schedule)) => window.start = schedule.into(),
            Some(("duration", duration)) => window.duration = duration.into(),
            Some(("target", pods)) => window.target = pods.parse::<u16>().context("target is not a number")?.into(),
            _ => bail!("'{part}' is none of name=, start=, duration= and target="),
        }
    }
    Ok(window)
}

impl Loaded {
    pub fn apply(&self, spec: &mut FunctionSpec) {
        let strategy = &mut spec.invoke_strategy.execution_strategy;
        set(&mut strategy.executor_type, &self.executortype);
        set(&mut strategy.specialization_timeout, &self.specializationtimeout);
        set(&mut spec.package.function_name, &self.entrypoint);
        set(&mut spec.concurrency, &self.concurrency);
        set(&mut spec.requests_per_pod, &self.requestsperpod);
        set(&mut spec.once_only, &self.onceonly);
        set(&mut spec.retain_pods, &self.retainpods);
        self.provision(spec);
        self.stream(spec);
    }

    fn provision(&self, spec: &mut FunctionSpec) {
        if self.provisioned_concurrency == Some(0) {
            spec.provisioned_concurrency = None;
        } else if self.provisioned_concurrency.is_some() || !self.provisioned_schedule.is_empty() {
            let provisioned = spec.provisioned_concurrency.get_or_insert_default();
            set(&mut provisioned.target, &self.provisioned_concurrency);
            set_list(&mut provisioned.windows, self.provisioned_schedule.clone());
        }
    }

    fn stream(&self, spec: &mut FunctionSpec) {
        let has_settings = self.streamingprotocol.is_some()
            || self.streamingidletimeout.is_some()
            || self.streamingmaxduration.is_some();
        if self.streaming == Some(false) {
            spec.streaming = None;
        } else if self.streaming == Some(true) || has_settings {
            let streaming = spec.streaming.get_or_insert(Streaming { protocol: "auto".into(), ..Streaming::default() });
            set(&mut streaming.protocol, &self.streamingprotocol);
            set(&mut streaming.idle_timeout_seconds, &self.streamingidletimeout);
            set(&mut streaming.max_duration_seconds, &self.streamingmaxduration);
        }
    }
}

/// For a function that is an image.
#[derive(Args)]
pub struct Image {
    /// The image
    #[arg(long)]
    image: Option<String>,
    /// The port on which it serves HTTP [default: 8888]
    #[arg(long)]
    port: Option<u16>,
    /// Its command, split at spaces
    #[arg(long)]
    command: Option<String>,
    /// Its arguments, split at spaces
    #[arg(long)]
    args: Option<String>,
    /// Seconds that a pod has to finish its calls [default: 360]
    #[arg(long, value_name = "SECONDS")]
    graceperiod: Option<u32>,
    /// The Secret for pulling the image
    #[arg(long, value_name = "SECRET")]
    imagepullsecret: Option<String>,
}

impl Image {
    pub fn apply(&self, function: &mut Function) -> Result<()> {
        let name = function.name_any();
        let pod = function.spec.podspec.get_or_insert_default();
        set(&mut pod.termination_grace_period_seconds, &self.graceperiod.map(i64::from));
        set(&mut pod.image_pull_secrets, &self.imagepullsecret.clone().map(|name| vec![LocalObjectReference { name }]));
        let own = pod.containers.iter().position(|container| container.name == name).unwrap_or(0);
        let container = pod.containers.get_mut(own).context("this function runs no image; use 'fn update'")?;
        let words = |text: &String| text.split_whitespace().map(String::from).collect::<Vec<_>>();
        set(&mut container.image, &self.image);
        set(&mut container.command, &self.command.as_ref().map(words));
        set(&mut container.args, &self.args.as_ref().map(words));
        set(&mut container.ports, &self.port.map(http_port));
        Ok(())
    }
}

pub fn http_port(port: u16) -> Vec<ContainerPort> {
    vec![ContainerPort { name: Some("http-env".into()), container_port: port.into(), ..ContainerPort::default() }]
}
