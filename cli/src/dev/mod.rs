//! `fissile dev`: the real router and runtimes on the user's machine, with this process in the operator's place.
//!
//! ```text
//!  project    the functions, routes and timers, from flags or a spec directory
//!  plan       what one function should be running now: its `files`, and its `values`
//!  reload     looks for changes, and gives each plan to that function's supervisor
//!  supervisor keeps a `process` serving, and replaces it only with one that has loaded
//!  process    a `child` from a `toolchain`, with a copy of the code in its `sandbox`
//!  platform   the router, and the link that tells it about those processes
//! ```

mod child;
mod files;
mod keys;
mod libraries;
mod plan;
mod platform;
mod port;
mod process;
mod project;
mod reload;
mod sandbox;
mod supervisor;
mod timers;
mod toolchain;
mod values;

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use fissile_wire::Callee;

use self::platform::Platform;
use self::project::{CodeFlags, Input};
use self::reload::Reloader;
use self::values::DataFlags;
use crate::cluster::collect;
use crate::commands::function::CallFlags;
use crate::commands::httptrigger;
use crate::session::Session;
use crate::{gateway, spec};

const ERROR_BODY_LIMIT: usize = 1 << 20;
const ANY_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

#[derive(Args)]
#[command(mut_arg("specdir", |flag| flag.conflicts_with_all(["code", "deploy"])))]
pub struct Dev {
    /// The address to listen on; with port 0, any free one
    #[arg(long, default_value = "127.0.0.1:8888", value_name = "ADDRESS", value_parser = address)]
    listen: SocketAddr,
    #[command(flatten)]
    specs: spec::Source,
    #[command(flatten)]
    route: httptrigger::Path,
    #[command(flatten)]
    code: CodeFlags,
    #[command(flatten)]
    values: DataFlags,
}

#[derive(Args)]
pub struct RunLocal {
    /// Make no call, but serve and reload as 'fissile dev' does
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    call: CallFlags,
    #[command(flatten)]
    code: CodeFlags,
    #[command(flatten)]
    values: DataFlags,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
    let on_loopback = port.parse().map(|port| SocketAddr::new(ANY_PORT.ip(), port));
    on_loopback.or_else(|_| text.parse()).map_err(|_| "expected a port, or an address such as 127.0.0.1:8888")
}

impl Dev {
    pub async fn run(self, session: &Session) -> Result<()> {
        let namespace = session.namespace.clone();
        let input = if self.code.is_given() {
            Input::Flags(self.code.project(&namespace, Some(&self.route), &self.values)?.into())
        } else {
            ensure!(!self.route.is_given(), "--url and --prefix go with --code; a spec directory has its own routes");
            let advice = "name a file with --code, or write a project with 'fissile init'";
            ensure!(self.specs.path().is_dir(), "there is no spec directory {}; {advice}", self.specs.path().display());
            Input::Specs { source: self.specs, namespace, runtime: self.code.runtime }
        };
        serve(input, self.values, self.listen).await
    }
}

async fn serve(input: Input, values: DataFlags, listen: SocketAddr) -> Result<()> {
    if !listen.ip().is_loopback() {
        warning!("whoever reaches {listen} can call your functions, which run with your rights");
    }
    until_stopped(async { Reloader::start(Platform::start(listen).await?, input, values).await?.run().await }).await
}

/// Returning drops the processes and their folders, which dying of the signal would not.
async fn until_stopped(work: impl Future<Output = Result<()>>) -> Result<()> {
    tokio::select! {
        () = fissile_process::terminated()? => Ok(()),
        result = work => result,
    }
}

impl RunLocal {
    pub async fn run(self, session: &Session) -> Result<()> {
        ensure!(self.code.is_given(), "give the function's code with --code or --deploy");
        let everywhere = httptrigger::Path::default();
        let project = self.code.project(&session.namespace, self.watch.then_some(&everywhere), &self.values)?;
        let input = Input::Flags(project.into());
        if self.watch {
            return serve(input, self.values, ANY_PORT).await;
        }
        let callee = Callee::function(&session.namespace, &self.code.name);
        let call = async {
            let platform = Platform::start(ANY_PORT).await?;
            let _running = Reloader::start(platform.clone(), input, self.values).await?;
            ensure!(platform.all_loaded().await, "the function was not called");
            let response = platform.call(&callee, self.call.request()?).await?;
            if response.status().as_u16() < 400 {
                return crate::code::save(gateway::chunks_of(response), None).await;
            }
            let status = response.status();
            let body = collect(response.into_body(), ERROR_BODY_LIMIT).await.unwrap_or_default();
            bail!("the function answered {status}\n{}", String::from_utf8_lossy(&body).trim_end())
        };
        let mut result = None;
        until_stopped(async {
            result = Some(call.await);
            // What the function printed last is still on its way through a pipe.
            tokio::time::sleep(process::LAST_WORDS).await;
            Ok(())
        })
        .await?;
        result.context("interrupted")?
    }
}
