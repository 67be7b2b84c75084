//! `fn state`: the keys of a function's keyspace.

use std::io::{IsTerminal, stdout};

use anyhow::{Context, Result};
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Subcommand};
use fissile_crds::Function;
use fissile_wire::state::api::{self, Keys};
use http::Method;
use http::header::IF_MATCH;
use http::request::Builder;

use crate::flag_values::duration_text;
use crate::gateway::state;
use crate::help::example;
use crate::resource::escaped;
use crate::session::Session;
use crate::{output, table};

const KEYSPACE: &str = "scope-keyspace";

#[derive(Subcommand)]
pub enum Command {
    /// Print a key's value as it is, and its version on standard error
    #[command(after_help = example("fissile fn state get --name cart --key ada"))]
    Get(Key),
    /// Write a key
    #[command(after_help = example("fissile fn state set --name cart --key ada --value 3 --ttl 1h"))]
    Set {
        #[command(flatten)]
        key: Key,
        /// The value
        #[arg(long)]
        value: String,
        /// How long the key lives; 0 is for ever [default: the keyspace's]
        #[arg(long, value_parser = duration_text)]
        ttl: Option<String>,
        /// Only if the key has this version; with 0, only if it does not exist
        #[arg(long, value_name = "N")]
        if_version: Option<u64>,
    },
    /// Delete a key
    #[command(after_help = example("fissile fn state delete --name cart --key ada"))]
    Delete {
        #[command(flatten)]
        key: Key,
        /// Only if the key has this version
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
        if_version: Option<u64>,
    },
    /// List the keys, one on each line
    #[command(after_help = example("fissile fn state list --name cart --prefix a"))]
    List {
        #[command(flatten)]
        owner: Owner,
        /// Only the keys that start with this
        #[arg(long)]
        prefix: Option<String>,
    },
}

#[derive(Args)]
pub struct Owner {
    /// The function whose keyspace is meant
    #[arg(long)]
    name: String,
}

#[derive(Args)]
#[group(skip)]
pub struct Key {
    #[command(flatten)]
    owner: Owner,
    /// The key
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    key: String,
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Get(key) => {
                let answer = state::send(session, key.request(session, Method::GET, None).await?, "").await?;
                if let Some(version) = answer.headers().get(api::KEY_VERSION_HEADER) {
                    note!("version: {}", version.to_str()?);
                }
                output::write(answer.body());
            }
            Self::Set { key, value, ttl, if_version } => {
                let mut request = key.request(session, Method::PUT, if_version).await?;
                if let Some(ttl) = ttl.filter(|ttl| !ttl.is_empty()) {
                    request = request.header(api::KEY_TTL_HEADER, ttl);
                }
                state::send(session, request, value).await?;
                say!("key set");
            }
            Self::Delete { key, if_version } => {
                state::send(session, key.request(session, Method::DELETE, if_version).await?, "").await?;
                say!("key deleted");
            }
            Self::List { owner, prefix } => owner.list(session, &prefix.unwrap_or_default()).await?,
        }
        Ok(())
    }
}

impl Owner {
    async fn keyspace(&self, session: &Session) -> Result<String> {
        let function: Function = session.cluster().await?.get_as(&session.namespace, &self.name).await?;
        let lack = || format!("function '{}' has no state; give it some with 'fn update --state'", self.name);
        Ok(function.keyspace().with_context(lack)?.to_owned())
    }

    async fn list(&self, session: &Session, prefix: &str) -> Result<()> {
        let (keyspace, mut cursor) = (self.keyspace(session).await?, Some(String::new()));
        while let Some(after) = cursor.filter(|_| !output::is_closed()) {
            let query = [(KEYSPACE, keyspace.as_str()), ("prefix", prefix), ("cursor", &after), ("limit", "1000")];
            let page: Keys = state::ask(session, state::request(Method::GET, api::KEYS, &query), "").await?;
            // A script gets each key as it is, so that it can name it again.
            let shown = if stdout().is_terminal() { table::printable } else { str::to_owned };
            page.keys.iter().for_each(|key| say!("{}", shown(key)));
            cursor = page.cursor;
        }
        Ok(())
    }
}

impl Key {
    async fn request(&self, session: &Session, method: Method, if_version: Option<u64>) -> Result<Builder> {
        let path = format!("{}/{}", api::KEYS, escaped(&self.key));
        let request = state::request(method, &path, &[(KEYSPACE, &self.owner.keyspace(session).await?)]);
        Ok(if_version.into_iter().fold(request, |request, version| request.header(IF_MATCH, version)))
    }
}
