//! The API's paths, and what each method does.

use anyhow::Result;
use http::header::ALLOW;
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode, Uri};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::exchange::{self, Answer, invalid, refuse};
use super::openapi;
use crate::cluster::{ApiError, Cluster, refused_with};
use crate::finishing::finish;
use crate::json::Fields;
use crate::kind::{Kind, KindExt};
use crate::resource::Resource;
use crate::spec::shape::Reading;
use crate::spec::values::Filling;
use crate::yaml;

const OPENAPI_PATHS: [&str; 2] = ["/openapi.json", "/v2/openapi.json"];

pub struct Resources {
    pub cluster: Cluster,
    pub namespace: String,
}

/// The path of each kind that the REST API has.
pub fn collections() -> impl Iterator<Item = (&'static str, Kind)> {
    let path = |kind| match kind {
        Kind::Environment => Some("/v2/environments"),
        Kind::Package => Some("/v2/packages"),
        Kind::Function => Some("/v2/functions"),
        Kind::HttpTrigger => Some("/v2/triggers/http"),
        Kind::TimeTrigger => Some("/v2/triggers/time"),
        Kind::MessageQueueTrigger => Some("/v2/triggers/messagequeue"),
        Kind::KubernetesWatchTrigger => Some("/v2/watches"),
        Kind::FunctionVersion | Kind::FunctionAlias | Kind::CanaryConfig => None,
    };
    Kind::ALL.iter().filter_map(move |&kind| Some((path(kind)?, kind)))
}

/// The kind at a path and, unless the path is the collection's, the object's name.
fn locate(path: &str) -> Option<(Kind, Option<String>)> {
    collections().find_map(|(collection, kind)| match path.strip_prefix(collection)? {
        "" | "/" => Some((kind, None)),
        rest => {
            let name = rest.strip_prefix('/').filter(|name| !name.contains('/'))?;
            Some((kind, Some(percent_decode_str(name).decode_utf8_lossy().into_owned())))
        }
    })
}

fn methods_at(path: &str) -> &'static str {
    match locate(path) {
        Some((_, None)) => "GET, POST",
        Some(_) => "GET, PUT, DELETE",
        None => "GET",
    }
}

impl Resources {
    pub async fn respond(&self, request: &Parts, body: &[u8]) -> Result<Answer> {
        match self.answer(&request.method, &request.uri, body).await {
            Ok((status, json)) => Ok(exchange::json(status, &json)),
            Err(error) if refused_with(&error, StatusCode::METHOD_NOT_ALLOWED) => {
                let mut answer = exchange::failure(&error);
                answer.headers_mut().insert(ALLOW, HeaderValue::from_static(methods_at(request.uri.path())));
                Ok(answer)
            }
            Err(error) => Err(error),
        }
    }

    async fn answer(&self, method: &Method, uri: &Uri, body: &[u8]) -> Result<(StatusCode, Value)> {
        let wrong_method = || refuse(StatusCode::METHOD_NOT_ALLOWED, format!("use {}", methods_at(uri.path())));
        if OPENAPI_PATHS.contains(&uri.path()) {
            return if method == Method::GET {
                Ok((StatusCode::OK, openapi::description()))
            } else {
                Err(wrong_method())
            };
        }
        let unknown = || refuse(StatusCode::NOT_FOUND, format!("no such path; {} lists them", OPENAPI_PATHS[0]));
        let (kind, name) = locate(uri.path()).ok_or_else(unknown)?;
        let mut query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        let asked = query.find(|(key, value)| key == "namespace" && !value.is_empty()).map(|(_, it)| it.into_owned());
        let namespace = asked.as_deref().unwrap_or(&self.namespace);
        fissile_wire::store::check_namespace(namespace).map_err(invalid)?;
        if let Some(name) = &name {
            Resource::from(kind).path(namespace, name).map_err(invalid)?;
        }

        let read = || {
            let object = read_object(kind, body, namespace)?;
            match (&name, &asked) {
                (Some(name), _) if name != object.name() => Err(invalid("metadata.name differs from the path's")),
                (_, Some(asked)) if asked != object.namespace() => {
                    Err(invalid("metadata.namespace differs from the query's"))
                }
                _ => Ok(object),
            }
        };
        let cluster = &self.cluster;
        let answer = match (method.clone(), &name) {
            (Method::GET, None) => cluster.list(kind, Some(namespace)).await.map(Value::from),
            (Method::GET, Some(name)) => cluster.get(kind, namespace, name).await,
            (Method::POST, None) => {
                let mut object = read()?;
                object.unset("metadata.resourceVersion");
                cluster.create(kind, &object).await
            }
            (Method::PUT, Some(_)) => self.replace(kind, read()?).await,
            (Method::DELETE, Some(name)) => self.delete(kind, namespace, name).await,
            _ => return Err(wrong_method()),
        };
        let mut answer = answer.map_err(in_our_terms)?;
        match &mut answer {
            Value::Array(objects) => objects.iter_mut().for_each(|object| object.unset("metadata.managedFields")),
            object => object.unset("metadata.managedFields"),
        }
        Ok((if method == Method::POST { StatusCode::CREATED } else { StatusCode::OK }, answer))
    }

    /// With a resourceVersion it succeeds only on that version, and without one on any.
    async fn replace(&self, kind: Kind, wanted: Value) -> Result<Value> {
        let version = wanted.at("metadata.resourceVersion");
        let edit = |live: &mut Value| {
            if !version.is_null() && version != live.at("metadata.resourceVersion") {
                return Err(refuse(StatusCode::CONFLICT, "the object has changed since that resourceVersion"));
            }
            for field in ["spec", "metadata.labels", "metadata.annotations"] {
                live.set_given(field, &Some(wanted.at(field).clone()).filter(|given| !given.is_null()));
            }
            Ok(())
        };
        self.cluster.modify(kind, self.cluster.get(kind, wanted.namespace(), wanted.name()).await?, &edit).await
    }

    async fn delete(&self, kind: Kind, namespace: &str, name: &str) -> Result<Value> {
        self.cluster.delete(kind, &self.cluster.get(kind, namespace, name).await?).await.map(|()| json!({}))
    }
}

/// Reads a body as leniently as a spec file, but only as JSON.
fn read_object(kind: Kind, body: &[u8], namespace: &str) -> Result<Value> {
    let json: Value =
        serde_json::from_slice(body).map_err(|error| invalid(format!("the body is not JSON: {error}")))?;
    if !json.text("kind").is_empty() && !json.text("kind").eq_ignore_ascii_case(kind.name()) {
        return Err(invalid(format!("kind: this path takes a {kind}")));
    }
    let documents = yaml::parse(&json.to_string()).map_err(|fault| invalid(fault.message))?;
    let mut reading = Reading::new(&Filling::Off);
    let mut object = reading.object(kind, &documents.first().ok_or_else(|| invalid("the body is null"))?.root);
    if !reading.errors.is_empty() {
        return Err(invalid(reading.errors.into_iter().map(|fault| fault.message).collect::<Vec<_>>().join("\n")));
    }
    kind.fill_namespaces(&mut object, namespace, false);
    finish(kind, &mut object).map_err(invalid)?;
    object.set_given(
        "metadata.resourceVersion",
        &Some(json.text("metadata.resourceVersion")).filter(|it| !it.is_empty()),
    );
    Ok(object)
}

/// Maps the API server's statuses to the few that the 2017 API has.
fn in_our_terms(error: anyhow::Error) -> anyhow::Error {
    let Some(ApiError { status, message, .. }) = error.downcast_ref() else { return error };
    let status = match status.as_u16() {
        // Only these words tell the denial of a webhook, such as a policy engine, from a lack of rights.
        403 if message.starts_with("admission webhook") => StatusCode::BAD_REQUEST,
        400 | 422 => StatusCode::BAD_REQUEST,
        401 | 403 => StatusCode::FORBIDDEN,
        404 | 409 | 429 => *status,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    };
    refuse(status, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_names_one_collection_or_one_object() {
        assert_eq!(locate("/v2/triggers/time"), Some((Kind::TimeTrigger, None)));
        assert_eq!(locate("/v2/functions/a%2Db"), Some((Kind::Function, Some("a-b".into()))));
        for path in ["/v2/functionsx", "/v2/functions/a/status", "/v2/triggers", "/"] {
            assert_eq!(locate(path), None, "{path}");
        }
    }

    #[test]
    fn a_2017_body_is_read_and_a_wrong_one_is_told_why() {
        let read = |kind, body: Value| read_object(kind, body.to_string().as_bytes(), "shop");
        let spec = json!({"relativeurl": "/a", "method": "GET", "functionref": {"type": "name", "name": "f"}});
        let route =
            read(Kind::HttpTrigger, json!({"kind": "Httptrigger", "metadata": {"name": "a"}, "spec": spec})).unwrap();
        assert_eq!((route.text("kind"), route.namespace(), &route["spec"]), ("HTTPTrigger", "shop", &spec));

        for (body, cause) in [
            (json!(null), "null"),
            (json!([1]), "expected a map"),
            (json!({"spec": {}}), "required"),
            (json!({"kind": "Package"}), "takes a Function"),
            (json!({"metadata": {"name": "f"}, "spec": {"concurrency": "many"}}), "spec.concurrency"),
        ] {
            let refusal: ApiError = read(Kind::Function, body).unwrap_err().downcast().unwrap();
            assert!(refusal.status == 400 && refusal.message.contains(cause), "{refusal:?}");
        }
    }
}
