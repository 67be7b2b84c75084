//! The port for functions: keyed state, and publishing to their namespace's topics.

use std::time::SystemTime;

use fissile_wire::{
    headers::AUTH_SIGNATURE,
    signing::{BodyDigest, Signer, check_headers},
    state::{Headers, MAX_BODY},
};
use http::Method;

use super::{
    keys,
    request::{Reply, Request},
    topics,
};
use crate::{
    error::{Error, Result},
    service::Service,
};

const TOPICS_PATH: &str = "/v1/topics/";

pub async fn serve(service: &Service, signer: &Signer, mut request: Request) -> Result<Reply> {
    let (namespace, name) = match request.head.headers.contains_key(AUTH_SIGNATURE) {
        true => by_signature(signer, &mut request).await?,
        false => by_token(signer, &request)?,
    };
    request.charge_to(&namespace);
    let keyspace = keys::keyspace(service, &namespace, &name).await?;
    match request.path().strip_prefix(TOPICS_PATH) {
        Some(name) if request.method() == Method::POST => {
            let topic = topics::topic(&namespace, name)?;
            topics::publish(service, request, topic, Headers::default()).await
        }
        _ => keys::serve(service, keyspace, request).await,
    }
}

/// The namespace and the keyspace that a function has shown its right to.
fn by_token(signer: &Signer, request: &Request) -> Result<(String, String)> {
    let authorization = request.header("authorization")?.and_then(|value| value.split_once(' '));
    let token =
        authorization.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    let (namespace, keyspace) =
        (request.header("x-fission-state-namespace")?, request.header("x-fission-state-keyspace")?);
    let (Some(token), Some(namespace), Some(keyspace)) = (token, namespace, keyspace) else {
        let needed = "send Authorization: Bearer, X-Fission-State-Namespace and X-Fission-State-Keyspace";
        return Err(Error::Unauthorized(format!("{needed}, with the values in the file at $FISSION_STATE_TOKEN_PATH")));
    };
    if !signer.is_keyspace_token(namespace, keyspace, token) {
        return Err(Error::Forbidden("the token is not the one of this namespace and keyspace".into()));
    }
    Ok((namespace.into(), keyspace.into()))
}

/// Fission's command line signs its requests, and names the keyspace in the query.
async fn by_signature(signer: &Signer, request: &mut Request) -> Result<(String, String)> {
    let (now, unauthorized) =
        (SystemTime::now(), |error: fissile_wire::signing::SignatureError| Error::Unauthorized(error.to_string()));
    check_headers(&request.head.headers, now).map_err(unauthorized)?;
    let digest = BodyDigest::of(&request.body(MAX_BODY).await?);
    let (head, target) = (&request.head, request.head.uri.path_and_query().map_or("/", |target| target.as_str()));
    signer.for_state_api().verify_digest(&head.method, target, digest, now, &head.headers).map_err(unauthorized)?;
    Ok((request.required_namespace()?, request.required("scope-keyspace")?))
}
