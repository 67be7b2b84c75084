//! `env impact`: the aliases of an Environment's functions, and whether their versions are behind it.

use anyhow::Result;
use fissile_crds::{Environment, Function, FunctionAlias, FunctionVersion};
use kube::ResourceExt;
use serde_json::Value;

use crate::session::Session;
use crate::table;
use crate::verbs::Get;

pub async fn print_impact(session: &Session, get: &Get) -> Result<()> {
    let (cluster, namespace) = (session.cluster().await?, &session.namespace);
    let environment: Environment = get.named.get_as(session).await?;
    let aliases = cluster.list_as::<FunctionAlias>(namespace).await?;
    let versions = cluster.list_as::<FunctionVersion>(namespace).await?;
    let generation = environment.metadata.generation.unwrap_or_default().to_string();
    let uses_it = |function: &Function| function.environment_name() == Some(&get.named.name);

    let mut rows = Vec::new();
    for function in cluster.list_as(namespace).await?.iter().filter(|function| uses_it(function)) {
        let (name, rows_before) = (function.name_any(), rows.len());
        for alias in aliases.iter().filter(|alias| alias.spec.function_name == name) {
            let primary = alias.served().map(|served| served.primary).unwrap_or_default();
            let version = versions.iter().find(|version| version.name_any() == primary);
            let drift = match version {
                Some(version) if !uses_it(&version.function()) => "OtherEnv".to_owned(),
                _ => table::truth(version.and_then(|version| version.has_drifted(Some(&environment)))),
            };
            let recorded = version.map(|version| version.spec.env_observed_generation.to_string()).unwrap_or_default();
            rows.push(vec![name.clone(), alias.alias_name().to_owned(), primary, recorded, generation.clone(), drift]);
        }
        if rows.len() == rows_before {
            rows.push([&name, "", "", "", &generation, ""].map(str::to_owned).into());
        }
    }
    let keys = ["function", "alias", "targetVersion", "envObservedGeneration", "liveGeneration", "drift"];
    let headings = ["FUNCTION", "ALIAS", "TARGET-VERSION", "ENV-OBSERVED-GEN", "LIVE-GEN", "DRIFT"];
    match get.output.format {
        table::Format::Table | table::Format::Wide => table::print_rows(&headings, rows),
        table::Format::Name => rows.iter().for_each(|row| say!("{}", row[0])),
        format => table::print_document(
            rows.into_iter().map(|row| keys.into_iter().zip(row).collect::<Value>()).collect(),
            format,
        )?,
    }
    Ok(())
}
