mod impact;
mod moving;

use anyhow::{Context, Result, bail, ensure};
use clap::{ArgGroup, Args, Subcommand};
use fissile_crds::{FunctionAlias, FunctionAliasSpec, function_of_version};
use kube::ResourceExt;
use serde_json::{Value, json};

pub use self::impact::print_impact;
pub use self::moving::{Waiting, resolved, roll_back};
use super::saving::SpecFlags;
use crate::cluster::missing;
use crate::finishing::finished;
use crate::flag_values::set;
use crate::help::example;
use crate::kind::Kind;
use crate::object::{self, verdict};
use crate::session::Session;
use crate::table;
use crate::verbs::{Delete, Get, List, Named, Wait};

const KIND: Kind = Kind::FunctionAlias;

#[derive(Subcommand)]
pub enum Command {
    /// Give a version of a function a name
    #[command(group(ArgGroup::new("target").args(["version", "package_digest"]).required(true)))]
    #[command(after_help = example("fissile alias create --name prod --function cart --version cart-v1"))]
    Create {
        #[command(flatten)]
        named: Named,
        /// The function
        #[arg(long)]
        function: String,
        #[command(flatten)]
        flags: Flags,
        #[command(flatten)]
        target: SpecFlags,
    },
    /// Show an alias and its history
    #[command(after_help = example("fissile alias get --name prod --function cart"))]
    Get {
        #[command(flatten)]
        get: Get,
        #[command(flatten)]
        owner: Owner,
    },
    /// Move an alias, or split its calls; a new version is loaded before it gets any
    #[command(after_help = example("fissile alias update --name prod --weight 80 --secondary-version cart-v2"))]
    Update {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        owner: Owner,
        /// End the split
        #[arg(long, conflicts_with_all = ["weight", "secondary_version"])]
        clear_weight: bool,
        #[command(flatten)]
        flags: Flags,
    },
    /// Delete an alias
    #[command(after_help = example("fissile alias delete --name prod --function cart"))]
    Delete {
        #[command(flatten)]
        delete: Delete,
        #[command(flatten)]
        owner: Owner,
    },
    /// List aliases
    #[command(after_help = example("fissile alias list --function cart"))]
    List {
        #[command(flatten)]
        list: List,
        /// Only the aliases of this function
        #[arg(long)]
        function: Option<String>,
    },
    /// Wait for a condition
    #[command(after_help = example("fissile alias wait --name prod --for condition=Resolved"))]
    Wait {
        #[command(flatten)]
        wait: Wait,
        #[command(flatten)]
        owner: Owner,
    },
}

#[derive(Args)]
pub struct Owner {
    /// The function, if several have an alias of this name
    #[arg(long)]
    function: Option<String>,
}

#[derive(Args)]
pub struct Flags {
    /// The primary version, such as cart-v1
    #[arg(long, conflicts_with = "package_digest")]
    version: Option<String>,
    /// In place of --version: the newest version with this digest
    #[arg(long, value_name = "DIGEST")]
    package_digest: Option<String>,
    /// The primary version's percentage of the calls
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(0..=100))]
    weight: Option<u8>,
    /// The version that gets the other calls
    #[arg(long, value_name = "VERSION")]
    secondary_version: Option<String>,
    #[command(flatten)]
    waiting: Waiting,
}

impl Flags {
    fn apply(&self, spec: &mut FunctionAliasSpec) {
        if self.version.is_some() || self.package_digest.is_some() {
            spec.version = self.version.clone().unwrap_or_default();
            spec.package_digest = self.package_digest.clone().unwrap_or_default();
        }
        // Promoting the secondary version leaves nothing to split.
        if self.version.as_ref() == Some(&spec.secondary_version) {
            moving::end_split(spec);
        }
        set(&mut spec.weight, &self.weight.map(i32::from));
        set(&mut spec.secondary_version, &self.secondary_version);
    }
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Create { named, function, flags, target } => {
                let mut alias: FunctionAlias =
                    target.new_object(session, &free_name(session, &target, &function, &named.name).await?);
                alias.spec.function_name = function;
                flags.apply(&mut alias.spec);
                if target.is_offline() {
                    return target.create(session, &alias).await;
                }
                session.cluster().await?.create(KIND, &finished(&alias)?).await?;
                say!("function alias '{}' created", named.name);
                flags.waiting.run(session, &alias).await
            }
            Self::Get { mut get, owner } => {
                get.named.name = find(session, owner.function.as_deref(), &get.named.name).await?.name_any();
                get.show(session, KIND, |document| print_details(document, get.output.format)).await
            }
            Self::Update { named, owner, clear_weight, flags } => {
                let by_version =
                    flags.version.iter().chain(&flags.secondary_version).find_map(|it| function_of_version(it));
                let alias = find(session, owner.function.as_deref().or(by_version), &named.name).await?;
                let change = |alias: &mut FunctionAlias| {
                    if clear_weight {
                        moving::end_split(&mut alias.spec);
                    }
                    flags.apply(&mut alias.spec);
                    moving::forgive(alias);
                };
                moving::edit(session, &alias, &change).await?;
                say!("function alias '{}' updated", named.name);
                flags.waiting.run(session, &alias).await
            }
            Self::Delete { delete, owner } => {
                let name = delete.name.unwrap_or_default();
                match find_any(session, owner.function.as_deref(), &name).await? {
                    Some(alias) => session.cluster().await?.delete(KIND, &json!(alias)).await?,
                    None if delete.ignorenotfound => return Ok(()),
                    None => return Err(missing(KIND, &session.namespace, &name)),
                }
                say!("function alias '{name}' deleted");
                Ok(())
            }
            Self::List { list, function } => {
                let mut aliases = list.objects(session, KIND).await?;
                let is_of = |alias: &Value, name: &String| {
                    object::read::<FunctionAlias>(alias).is_ok_and(|it| it.spec.function_name == *name)
                };
                aliases.retain(|alias| function.as_ref().is_none_or(|name| is_of(alias, name)));
                table::print_objects(KIND, aliases, list.output.format)
            }
            Self::Wait { mut wait, owner } => {
                wait.named.name = find(session, owner.function.as_deref(), &wait.named.name).await?.name_any();
                wait.run(session, KIND).await
            }
        }
    }
}

/// The alias's own name, unless another function's alias has it.
async fn free_name(session: &Session, target: &SpecFlags, function: &str, alias: &str) -> Result<String> {
    let (mut free, names) = (None, FunctionAlias::object_names(function, alias));
    for name in &names {
        match target.find::<FunctionAlias>(session, name).await? {
            Some(taken) if taken.spec.function_name == function => {
                bail!("function '{function}' has an alias '{alias}' already; use 'alias update'")
            }
            Some(_) => {}
            None => free = Some(name),
        }
    }
    free.cloned().with_context(|| format!("other functions' aliases are called {}", names.join(" and ")))
}

pub async fn find_any(session: &Session, function: Option<&str>, name: &str) -> Result<Option<FunctionAlias>> {
    let mut aliases = session.cluster().await?.list_as::<FunctionAlias>(&session.namespace).await?;
    aliases.retain(|alias| alias.alias_name() == name || alias.name_any() == name);
    aliases.retain(|alias| function.is_none_or(|function| alias.spec.function_name == function));
    let functions: Vec<_> = aliases.iter().map(|alias| alias.spec.function_name.as_str()).collect();
    ensure!(
        aliases.len() < 2,
        "the functions {} each have an alias '{name}'; choose one with --function",
        functions.join(" and ")
    );
    Ok(aliases.pop())
}

pub async fn find(session: &Session, function: Option<&str>, name: &str) -> Result<FunctionAlias> {
    match (find_any(session, function, name).await?, function) {
        (Some(alias), _) => Ok(alias),
        (None, Some(function)) => {
            bail!("function '{function}' has no alias '{name}' in namespace {}", session.namespace)
        }
        (None, None) => Err(missing(KIND, &session.namespace, name)),
    }
}

fn print_details(document: Value, format: table::Format) -> Result<()> {
    let status = object::read::<FunctionAlias>(&document)?.status.unwrap_or_default();
    table::print_objects(KIND, vec![document], format)?;
    say!("\nCONDITIONS:");
    status.conditions.iter().for_each(|condition| say!("  {}: {}", condition.type_, verdict(Some(condition))));
    say!("\nHISTORY:");
    let row = |former: fissile_crds::AliasTarget| {
        vec![
            former.version,
            former.package_digest,
            former.switched_at.map(|time| time.0.to_string()).unwrap_or_default(),
        ]
    };
    table::print_rows(&["VERSION", "PACKAGE-DIGEST", "SWITCHED-AT"], status.history.into_iter().map(row).collect());
    Ok(())
}
