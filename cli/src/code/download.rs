//! Requests to addresses that the user names, outside the cluster's API. They carry no credentials of the kubeconfig.

use std::io;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use fissile_wire::store::{Chunks, DEFAULT_MAX_ARCHIVE_BYTES, Hasher, Sha256};
use futures::{StreamExt, TryStreamExt};
use http::header::{CONTENT_TYPE, LOCATION};
use http::{Method, Request, Response};
use http_body_util::BodyExt;
use kube::client::Body;
use url::{Position, Url};

const MAX_REDIRECTS: usize = 10;

pub fn is_url(text: &str) -> bool {
    ["http://", "https://", "store://"].iter().any(|scheme| text.starts_with(scheme))
}

pub async fn request(method: Method, url: &Url, json: Vec<u8>) -> Result<Response<Body>> {
    ensure!(["http", "https"].contains(&url.scheme()), "{} is not http or https", url.scheme());
    let origin = url.origin().ascii_serialization();
    let mut config = kube::Config::new(origin.parse()?);
    (config.connect_timeout, config.read_timeout) = (Some(Duration::from_secs(10)), Some(Duration::from_secs(60)));
    config.default_retry = false;
    if let Some(password) = url.password() {
        let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        config.auth_info.username = Some(decoded(url.username()));
        config.auth_info.password = Some(decoded(password).into());
    }
    let mut request = Request::builder().method(method).uri(&url[Position::BeforePath..Position::AfterQuery]);
    if !json.is_empty() {
        request = request.header(CONTENT_TYPE, "application/json");
    }
    let answer = kube::Client::try_from(config)?.send(request.body(json.into())?).await;
    answer.map_err(|error| anyhow!("cannot reach {origin}: {}", anyhow::Error::new(error).root_cause()))
}

pub async fn get(url: &str) -> Result<Chunks> {
    let mut url = Url::parse(url).context("the archive's URL is malformed")?;
    for _ in 0..=MAX_REDIRECTS {
        let response = request(Method::GET, &url, Vec::new()).await?;
        match response.headers().get(LOCATION).filter(|_| response.status().is_redirection()) {
            Some(location) => url = url.join(location.to_str()?)?,
            None if response.status().is_success() => {
                return Ok(response.into_body().into_data_stream().map_err(io::Error::other).boxed());
            }
            None => bail!("{}{} answered {}", url.origin().ascii_serialization(), url.path(), response.status()),
        }
    }
    bail!("the archive's URL redirects more than {MAX_REDIRECTS} times")
}

pub async fn digest(url: &str) -> Result<Sha256> {
    let _progress = crate::output::spinner("Downloading the archive to compute its checksum".to_owned());
    let (mut chunks, mut hasher, mut size) = (get(url).await?, Hasher::default(), 0);
    while let Some(chunk) = chunks.try_next().await? {
        size += chunk.len() as u64;
        ensure!(size <= DEFAULT_MAX_ARCHIVE_BYTES, "it is larger than {DEFAULT_MAX_ARCHIVE_BYTES} bytes");
        hasher.update(&chunk);
    }
    Ok(hasher.finish())
}
