//! The paths below `/api`. Each takes `?namespace=`.

use std::collections::HashMap;

use anyhow::Result;
use http::StatusCode;
use http::request::Parts;
use serde::de::DeserializeOwned;

use super::{actions, code, inspect, logs, summary};
use crate::serve::exchange::{self, Answer, invalid, refuse};
use crate::session::Session;

pub struct Query(HashMap<String, String>);

impl Query {
    /// An empty value counts as none.
    pub fn get(&self, name: &str) -> Option<String> {
        self.0.get(name).filter(|value| !value.is_empty()).cloned()
    }
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(|error| invalid(format!("the body is unusable: {error}")))
}

pub async fn answer(session: &Session, path: &str, request: &Parts, body: &[u8]) -> Result<Answer> {
    let query = request.uri.query().unwrap_or_default();
    let query = Query(form_urlencoded::parse(query.as_bytes()).into_owned().collect());
    let session = session.in_namespace(query.get("namespace").as_ref().unwrap_or(&session.namespace));
    fissile_wire::store::check_namespace(&session.namespace).map_err(invalid)?;

    let json = match (request.method.as_str(), Vec::from_iter(path.split('/')).as_slice()) {
        ("GET", ["watch"]) => return Ok(summary::watch(session)),
        ("GET", ["namespaces"]) => inspect::namespaces(&session).await?,
        ("GET", ["templates"]) => actions::templates(),
        ("GET", ["calls"]) => inspect::calls(&session, &query).await?,
        ("GET", ["builds", pod]) => return Ok(logs::of_build(session, (*pod).to_owned())),
        ("GET", ["dead-letters"]) => inspect::dead_letters(&session, &query).await?,
        ("GET", ["dead-letters", "show"]) => inspect::dead_letter(&session, &query).await?,
        ("POST", ["dead-letters", verb @ ("redrive" | "purge")]) => {
            return Ok(actions::on_dead_letters(session, (*verb).to_owned(), parse(body)?));
        }
        ("POST", ["functions"]) => return Ok(actions::create(session, parse(body)?)),
        (method, ["functions", name, part]) => {
            let function = session.cluster().await?.get_as(&session.namespace, name).await?;
            match (method, *part) {
                ("GET", "activity") => inspect::activity(&session, name, &query).await?,
                ("GET", "pods") => inspect::pods(&session, &function).await?,
                ("GET", "events") => inspect::events(&session, &function).await?,
                ("GET", "logs") => logs::of_call(&session, &function, query.get("request-id")).await?,
                ("GET", "live-logs") => return Ok(logs::of_function(session, function)),
                ("GET", "code") => code::read(&session, &function).await?,
                ("PUT", "code") => code::save(&session, &function, parse(body)?).await?,
                ("POST", "check") => return Ok(actions::check(session, function)),
                ("POST", "test") => return actions::test(session, function, parse(body)?),
                ("POST", "rollback") => return Ok(actions::roll_back(session, function, parse(body)?)),
                ("POST", "publish") => return Ok(actions::publish(session, function, parse(body)?)),
                _ => return Err(unknown()),
            }
        }
        _ => return Err(unknown()),
    };
    Ok(exchange::json(StatusCode::OK, &json))
}

fn unknown() -> anyhow::Error {
    refuse(StatusCode::NOT_FOUND, "no such path; reload the page")
}
