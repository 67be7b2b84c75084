//! Fission's JWT login for the public port.

use anyhow::bail;
use aws_lc_rs::{constant_time::verify_slices_are_equal, digest};
use fissile_wire::limits::Limit;
use http::{HeaderMap, Response, StatusCode};
use hyper::body::Incoming;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation, errors::ErrorKind};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    Body, Request,
    body::gather,
    failure::{Failure, answer},
    guard::{bearer, rate_limited},
};
use crate::{Settings, limits::limit};

const ISSUER: &str = "fission";
const MAX_BODY: usize = 16 << 10;

pub struct Login {
    user: User,
    signing: EncodingKey,
    checking: DecodingKey,
    rules: Validation,
    attempts: Limit,
}

#[derive(Deserialize)]
struct User {
    username: String,
    password: String,
}

#[derive(Serialize, Deserialize)]
struct Claims {
    iss: String,
    exp: u64,
}

impl User {
    /// Of one length whatever the text, so that comparing it takes one time.
    fn fingerprint(&self) -> digest::Digest {
        digest::digest(&digest::SHA256, json!([self.username, self.password]).to_string().as_bytes())
    }
}

impl Login {
    /// `None` if login is off. Half a configuration is an error, lest it leave the port open.
    pub fn new(settings: &Settings) -> anyhow::Result<Option<Self>> {
        let Settings { jwt_signing_key: key, auth_username, auth_password, .. } = settings;
        match [key, auth_username, auth_password].map(String::is_empty) {
            [true, true, true] => return Ok(None),
            [false, false, false] => {}
            _ => bail!("login needs all of JWT_SIGNING_KEY, AUTH_USERNAME and AUTH_PASSWORD; set all three, or none"),
        }
        let mut rules = Validation::new(Algorithm::HS256);
        rules.set_issuer(&[ISSUER]);
        (rules.leeway, rules.validate_nbf) = (0, true);
        Ok(Some(Self {
            user: User { username: auth_username.clone(), password: auth_password.clone() },
            signing: EncodingKey::from_secret(key.as_bytes())?,
            checking: DecodingKey::from_secret(key.as_bytes())?,
            rules,
            attempts: limit("login", settings.logins_per_second.into(), settings.logins_per_second * 10),
        }))
    }

    pub(super) async fn log_in(&self, request: &Request, body: Incoming) -> Result<Response<Body>, Failure> {
        let settings = &request.router().settings;
        let attempt = request.router().limits.take(self.attempts, request.address_bucket(), request.arrived).await;
        attempt.map_err(|wait| rate_limited("this address has tried to log in too often", wait))?;
        let user: User = serde_json::from_slice(&gather(body, MAX_BODY, settings, |_| Ok(())).await?)
            .map_err(|_| Failure::bad_request("the body must be JSON with a username and a password"))?;
        verify_slices_are_equal(user.fingerprint().as_ref(), self.user.fingerprint().as_ref())
            .map_err(|_| Failure::unauthorized("the username or the password is wrong"))?;
        let exp = jsonwebtoken::get_current_timestamp() + settings.token_lifetime.as_secs();
        let token =
            jsonwebtoken::encode(&Header::new(Algorithm::HS256), &Claims { iss: ISSUER.into(), exp }, &self.signing)
                .map_err(|error| {
                    Failure::refused(StatusCode::INTERNAL_SERVER_ERROR, "login_failed", error.to_string())
                })?;
        let body = json!({"accesstoken": token, "tokentype": "Bearer"});
        Ok(answer(StatusCode::CREATED, "application/json", format!("{body}\n")))
    }

    pub fn check(&self, headers: &HeaderMap) -> Result<(), Failure> {
        let Some(token) = bearer(headers) else {
            return Err(Failure::unauthorized("send a token from POST /auth/login as Authorization: Bearer"));
        };
        match jsonwebtoken::decode::<Claims>(token, &self.checking, &self.rules) {
            Ok(_) => Ok(()),
            Err(error) if matches!(error.kind(), ErrorKind::ExpiredSignature) => {
                Err(Failure::unauthorized("the token has expired"))
            }
            Err(_) => Err(Failure::unauthorized("the token is not valid")),
        }
    }
}
