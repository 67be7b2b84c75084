//! The read side of the OCI distribution protocol, for one repository. It connects under the rules of any download.

use std::io::Write;

use fissile_download::{Client, Unfinished};
use fissile_wire::{
    job::{Cause, Pull, TaskFailure},
    store::Sha256,
};
use reqwest::{
    RequestBuilder, Response, StatusCode, Url,
    header::{ACCEPT, WWW_AUTHENTICATE},
};
use serde_json::Value;

use super::{
    credentials::{Credentials, Login},
    manifest::{MEDIA_TYPES, Manifest},
};
use crate::job::web;

/// What registries themselves allow a manifest.
const MAX_DOCUMENT_BYTES: u64 = 4 << 20;

pub struct Registry<'a> {
    task: &'a Pull,
    client: Client,
    credentials: Credentials,
    access: Access,
}

/// What the last request was let in with.
enum Access {
    Anonymous,
    /// By its place among the logins.
    Login(usize),
    Token(String),
}

impl<'a> Registry<'a> {
    pub fn new(task: &'a Pull, credentials: Credentials) -> Result<Self, TaskFailure> {
        Ok(Self { task, client: web::client(&task.network)?, credentials, access: Access::Anonymous })
    }

    /// `None` if the registry has none of this name.
    pub async fn manifest(&mut self, name: &str) -> Result<Option<(Manifest, Sha256)>, TaskFailure> {
        let Some(response) = self.get(&format!("manifests/{name}")).await? else { return Ok(None) };
        let mut body = Vec::new();
        let sha256 = self.receive(response, MAX_DOCUMENT_BYTES, &mut body).await?;
        let manifest = serde_json::from_slice(&body);
        Ok(Some((manifest.map_err(|error| self.failed(format!("its manifest is malformed: {error}")))?, sha256)))
    }

    pub async fn pinned_manifest(&mut self, sha256: &Sha256) -> Result<Option<Manifest>, TaskFailure> {
        let found = self.manifest(&format!("sha256:{sha256}")).await?;
        found.map(|(manifest, found)| verify("manifest", sha256, found).map(|()| manifest)).transpose()
    }

    pub async fn blob(&mut self, sha256: &Sha256, size: u64, output: &mut impl Write) -> Result<(), TaskFailure> {
        let response = self.get(&format!("blobs/sha256:{sha256}")).await?.ok_or_else(|| self.lacks(sha256))?;
        verify("layer", sha256, self.receive(response, size, output).await?)
    }

    pub fn lacks(&self, sha256: &Sha256) -> TaskFailure {
        self.failed(format!("the registry has nothing with the digest sha256:{sha256}"))
    }

    pub fn failed(&self, why: String) -> TaskFailure {
        TaskFailure::new(Cause::Download, format!("cannot pull {}/{}: {why}", self.task.registry, self.task.repository))
    }

    /// Logs in whenever it is asked to, since a token may expire between two layers.
    async fn get(&mut self, path: &str) -> Result<Option<Response>, TaskFailure> {
        let url = self.url(path)?;
        let mut response = self.send(&url).await?;
        // A host that the registry redirects to, such as a bucket, has no say in where the logins go.
        if response.status() == StatusCode::UNAUTHORIZED && response.url().origin() == url.origin() {
            let challenge = response.headers().get(WWW_AUTHENTICATE).and_then(|value| value.to_str().ok());
            let challenge = challenge.unwrap_or_default().to_owned();
            // After the logins comes none at all: a stale Secret must not hide a public image.
            for number in 0..=self.credentials.logins.len() {
                let Some(access) = self.log_in(&challenge, number).await? else { continue };
                self.access = access;
                response = self.send(&url).await?;
                if !is_refusal(response.status()) {
                    break;
                }
            }
        }
        match response.status() {
            StatusCode::OK => Ok(Some(response)),
            StatusCode::NOT_FOUND => Ok(None),
            status if is_refusal(status) => {
                let why = format!("the registry refused with {status}; {}", self.credentials.explain_refusal());
                Err(TaskFailure { cause: Cause::PullRefused, ..self.failed(why) })
            }
            status => Err(self.failed(format!("the registry answered {status}"))),
        }
    }

    fn url(&self, path: &str) -> Result<Url, TaskFailure> {
        let Pull { registry, repository, plain_http, .. } = self.task;
        let scheme = if *plain_http { "http" } else { "https" };
        let host = if registry == "docker.io" { "registry-1.docker.io" } else { registry };
        Url::parse(&format!("{scheme}://{host}/v2/{repository}/{path}")).map_err(|error| self.failed(error.to_string()))
    }

    async fn send(&self, url: &Url) -> Result<Response, TaskFailure> {
        let with_access = |request: RequestBuilder| match &self.access {
            Access::Anonymous => request,
            Access::Login(number) => with_login(request, self.credentials.logins.get(*number)),
            Access::Token(token) => request.bearer_auth(token),
        };
        let response = self.client.get(url.clone(), |request| with_access(request).header(ACCEPT, MEDIA_TYPES));
        response.await.map_err(|why| {
            let advice = if why.is_not_tls { PLAIN_HTTP_ADVICE } else { "" };
            self.failed(format!("{}{advice}", why.message))
        })
    }

    /// `None` if this login, or the lack of one, is of no use.
    async fn log_in(&self, challenge: &str, number: usize) -> Result<Option<Access>, TaskFailure> {
        let login = self.credentials.logins.get(number);
        let (scheme, parameters) = challenge.split_once(' ').unwrap_or((challenge, ""));
        if !scheme.eq_ignore_ascii_case("bearer") {
            return Ok(login.map(|_| Access::Login(number)));
        }
        let realm = parameter(parameters, "realm").and_then(|realm| Url::parse(realm).ok());
        let mut realm = realm.filter(|realm| realm.scheme() == "https" || self.task.plain_http).ok_or_else(|| {
            self.failed("the registry asks for a token, but names no HTTPS address to get it from".into())
        })?;
        let scope = format!("repository:{}:pull", self.task.repository);
        let service = parameter(parameters, "service").map(|service| ("service", service));
        realm.query_pairs_mut().extend_pairs(service).append_pair("scope", &scope);

        let response = self.client.get(realm, |request| with_login(request, login)).await;
        let response = response.map_err(|why| self.failed(format!("no token: {}", why.message)))?;
        match response.status() {
            StatusCode::OK => {}
            status if is_refusal(status) => return Ok(None),
            status => return Err(self.failed(format!("its token service answered {status}"))),
        }
        let mut body = Vec::new();
        self.receive(response, MAX_DOCUMENT_BYTES, &mut body).await?;
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
        Ok(Some(Access::Token(token.ok_or_else(|| self.failed("its token service sent no token".into()))?.to_owned())))
    }

    async fn receive(&self, response: Response, limit: u64, output: &mut impl Write) -> Result<Sha256, TaskFailure> {
        self.client.receive(response, limit, output).await.map_err(|unfinished| match unfinished {
            Unfinished::TooLarge => self.failed(format!("the registry sent more than the expected {limit} bytes")),
            Unfinished::Network(why) => self.failed(why),
            Unfinished::Output(error) => web::cannot_write(error),
        })
    }
}

const PLAIN_HTTP_ADVICE: &str = "; list a registry without TLS in the operator's FISSILE_INSECURE_REGISTRIES";

fn is_refusal(status: StatusCode) -> bool {
    matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

fn with_login(request: RequestBuilder, login: Option<&Login>) -> RequestBuilder {
    login.into_iter().fold(request, |request, login| request.basic_auth(&login.username, Some(&login.password)))
}

/// One value of a challenge such as `realm="https://...",service="registry"`.
fn parameter<'a>(parameters: &'a str, name: &str) -> Option<&'a str> {
    let mut pairs = parameters.split(',').filter_map(|pair| pair.split_once('='));
    pairs.find(|(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, value)| value.trim().trim_matches('"'))
}

fn verify(what: &str, expected: &Sha256, found: Sha256) -> Result<(), TaskFailure> {
    expected
        .expect(found)
        .map_err(|mismatch| TaskFailure::new(Cause::Checksum, format!("the image's {what}: {mismatch}")))
}
