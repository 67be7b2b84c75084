//! Runs `helm` on the chart that this program carries, so that a takeover leaves an ordinary release.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::Value;
use tokio::process::Command;

include!(concat!(env!("OUT_DIR"), "/chart.rs"));

pub const RELEASE: &str = "fissile";

#[derive(Args, Default)]
pub struct Overrides {
    /// A file of values for Fissile's chart, which win over those mapped from Fission's
    #[arg(long, value_name = "FILE")]
    values: Vec<PathBuf>,
    /// A value for Fissile's chart, as Helm takes it
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

pub struct Helm {
    namespace: String,
    kube_context: Option<String>,
}

impl Helm {
    pub fn new(namespace: &str, kube_context: Option<String>) -> Self {
        Self { namespace: namespace.to_owned(), kube_context }
    }

    pub async fn major_version(&self) -> Result<u32> {
        let version = self.run(["version".into(), "--template={{.Version}}".into()].into()).await?;
        let major = version.trim_start_matches('v').split('.').next().and_then(|major| major.parse().ok());
        major.filter(|major| *major >= 3).with_context(|| format!("helm {version} is not version 3 or later"))
    }

    /// Installs the release, or lays these values over those that it has. It does not wait for pods.
    pub async fn apply(&self, values: &Value, overrides: &Overrides) -> Result<()> {
        let mut command = vec!["upgrade", "--install", "--reuse-values", "--skip-crds"];
        if self.major_version().await? > 3 {
            // A server-side apply would conflict with those who wrote the Services that the release inherits.
            command.push("--server-side=false");
        }
        self.run_on_chart(&command, values, overrides).await
    }

    /// Fails if the chart refuses the values.
    pub async fn check(&self, values: &Value, overrides: &Overrides, kubernetes: &str) -> Result<()> {
        self.run_on_chart(&["template", &format!("--kube-version={kubernetes}")], values, overrides).await
    }

    pub async fn uninstall(&self) -> Result<()> {
        self.run(["uninstall".into(), RELEASE.into()].into()).await.map(drop)
    }

    async fn run_on_chart(&self, command: &[&str], values: &Value, overrides: &Overrides) -> Result<()> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let (chart, mapped) = (folder.path().join("chart"), folder.path().join("values.json"));
        for (name, text) in CHART {
            let file = chart.join(name);
            fs::create_dir_all(file.parent().unwrap_or(&chart))?;
            fs::write(file, text)?;
        }
        fs::write(&mapped, values.to_string())?;

        let mut arguments: Vec<OsString> = command.iter().map(Into::into).collect();
        arguments.extend([RELEASE.into(), chart.into()]);
        for file in [&mapped].into_iter().chain(&overrides.values) {
            arguments.extend(["--values".into(), file.into()]);
        }
        arguments.extend(overrides.set.iter().map(|setting| format!("--set={setting}").into()));
        self.run(arguments).await.map(drop)
    }

    async fn run(&self, arguments: Vec<OsString>) -> Result<String> {
        let mut helm = Command::new("helm");
        helm.args(&arguments).arg(format!("--namespace={}", self.namespace)).stdin(Stdio::null());
        helm.args(self.kube_context.iter().map(|context| format!("--kube-context={context}")));
        // These would send Helm to another cluster than ours, or keep its records where we do not look.
        for variable in ["HELM_KUBECONTEXT", "HELM_KUBEAPISERVER", "HELM_DRIVER"] {
            helm.env_remove(variable);
        }
        let output = helm.output().await.context("cannot run helm, which a takeover needs on the PATH")?;
        ensure!(output.status.success(), "helm failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
