//! `fissile console`: serves the page of `console/`, and does what it asks with the rights of the kubeconfig.
//!
//! The page gets the REST API at `/v2`, and at `/api` what only it needs. It keeps nothing but its tokens.

mod access;
mod actions;
mod code;
mod feed;
mod files;
mod inspect;
mod logs;
mod owner;
mod page;
mod routes;
mod summary;

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::process::Stdio;

use access::Access;
use anyhow::{Context, Result, ensure};
use clap::Args;
use http::{Method, Request, StatusCode};
use hyper::body::Incoming;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::task::LocalSet;

use crate::serve::exchange::{self, Answer};
use crate::serve::resources::Resources;
use crate::session::{Session, variable};

#[derive(Args)]
pub struct Flags {
    /// A loopback address and a port; with port 0 any free one
    #[arg(long, default_value = "127.0.0.1:8890", value_name = "ADDR")]
    listen: String,
    /// Only print the link, and start no browser
    #[arg(long)]
    no_open: bool,
}

struct Console<'a> {
    session: &'a Session,
    access: Access,
    resources: Resources,
}

impl Flags {
    pub async fn run(self, session: &Session) -> Result<()> {
        let unusable = || format!("cannot listen on {}; choose another address with --listen", self.listen);
        let address = tokio::net::lookup_host(&self.listen).await.with_context(unusable)?.next();
        let address = address.with_context(unusable)?;
        ensure!(
            address.ip().is_loopback(),
            "the console listens only on loopback; to use it from another machine, forward its port with 'ssh -L'"
        );
        let resources = Resources { cluster: session.cluster().await?.clone(), namespace: session.namespace.clone() };
        let listener = TcpListener::bind(address).await.with_context(unusable)?;
        let (address, access) = (listener.local_addr()?, Access::new()?);

        note!("The console is at this link. Whoever has it has your rights, until you end this with Ctrl+C.");
        say!("{}", link(address, access.key()));
        if !self.no_open && std::io::stdout().is_terminal() {
            open(&link(address, &access.one_time_token()?));
        }
        let console = Console { session, access, resources };
        let served = exchange::serve(listener, async |request| {
            Ok(page::secured(console.answer(request).await.unwrap_or_else(|error| exchange::failure(&error))))
        });
        LocalSet::new().run_until(served).await
    }
}

/// A browser sends what follows `#` to no server, and puts it in no Referer.
fn link(address: SocketAddr, token: &str) -> String {
    format!("http://{address}/#token={token}")
}

fn open(link: &str) {
    let opener = match std::env::consts::OS {
        "macos" => "open",
        "windows" => "explorer",
        _ => "xdg-open",
    };
    let mut browser = tokio::process::Command::new(variable("BROWSER").as_deref().unwrap_or(opener));
    if browser.arg(link).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().is_err() {
        note!("No browser could be started, so open the link yourself.");
    }
}

impl Console<'_> {
    async fn answer(&self, request: Request<Incoming>) -> Result<Answer> {
        let (head, body) = request.into_parts();
        access::expect_loopback_host(&head)?;
        let path = head.uri.path();
        if let Some(file) = page::file(path).filter(|_| head.method == Method::GET) {
            return Ok(file);
        }
        if (&head.method, path) == (&Method::POST, "/api/session") {
            let session = json!({
                "key": self.access.sign_in(&head)?,
                "namespace": self.session.namespace,
                "cluster": self.resources.cluster.server().trim_start_matches("https://").trim_end_matches('/'),
                "version": env!("CARGO_PKG_VERSION"),
            });
            return Ok(exchange::json(StatusCode::OK, &session));
        }
        self.access.admit(&head)?;
        let body = exchange::read(body).await?;
        match path.strip_prefix("/api/") {
            Some(path) => routes::answer(self.session, path, &head, &body).await.map_err(access::of_cluster),
            None => self.resources.respond(&head, &body).await,
        }
    }
}
