//! `fissile serve`: the REST API of Fission's 2017 design. It keeps nothing: each request is one to Kubernetes.

pub mod exchange;
pub mod guard;
mod openapi;
pub mod resources;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use guard::Token;
use resources::Resources;
use tokio::net::TcpListener;

use crate::session::{Session, variable};

#[derive(Args)]
pub struct Flags {
    /// The address and port
    #[arg(long, default_value = "127.0.0.1:8888", value_name = "ADDR")]
    listen: String,
    /// A file with the token that callers must give as Authorization: Bearer [default: $FISSILE_SERVE_TOKEN, or a new one]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

impl Flags {
    pub async fn run(self, session: &Session) -> Result<()> {
        let token = match &self.token_file {
            Some(path) => {
                Some(std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?)
            }
            None => variable("FISSILE_SERVE_TOKEN"),
        };
        let address = if self.listen.starts_with(':') { format!("0.0.0.0{}", self.listen) } else { self.listen };
        let unusable = || format!("cannot listen on {address}");
        let resolved = tokio::net::lookup_host(&address).await.with_context(unusable)?.next().with_context(unusable)?;
        let is_given = token.is_some();
        let token = token.unwrap_or_else(|| uuid::Uuid::new_v4().simple().to_string());
        let guard = Token::new(&token)?;
        let resources = Resources { cluster: session.cluster().await?.clone(), namespace: session.namespace.clone() };
        let listener = TcpListener::bind(resolved).await.with_context(unusable)?;
        note!("Listening on http://{}", listener.local_addr()?);
        if !is_given {
            say!("Authorization: Bearer {token}");
        }

        exchange::serve(listener, async |request| {
            let (head, body) = request.into_parts();
            guard::refuse_web_pages(&head)?;
            guard.admit(&head)?;
            resources.respond(&head, &exchange::read(body).await?).await
        })
        .await
    }
}
