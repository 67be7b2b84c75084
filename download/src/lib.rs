//! HTTP and HTTPS from addresses that a user gave: archives, images, and the keys of OpenID providers.

mod guard;
mod openid;

use std::{
    error::Error,
    io::{self, Write},
    sync::Arc,
    time::Duration,
};

use fissile_wire::{
    job::Network,
    store::{Hasher, Sha256, causes},
};
use reqwest::{
    NoProxy, Proxy, RequestBuilder, Response, Url,
    header::{AUTHORIZATION, LOCATION},
    redirect::Policy,
};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};

pub use self::guard::Guard;

const MAX_REDIRECTS: usize = 10;

/// Connects to no address that a download may not reach.
pub struct Client {
    http: reqwest::Client,
    guard: Guard,
    stall_seconds: u64,
}

/// Why a body did not arrive whole.
pub enum Unfinished {
    TooLarge,
    Network(String),
    Output(io::Error),
}

impl Client {
    pub fn new(network: &Network, guard: Guard) -> Result<Self, String> {
        let http = client(network, guard).map_err(|error| causes(&*error))?;
        Ok(Self { http, guard, stall_seconds: network.stall_seconds })
    }

    /// Follows redirects, with credentials to the first origin alone. reqwest would compare each hop only with the
    /// one before it, and so hand them to a second host that redirects to itself.
    pub async fn get(
        &self,
        url: Url,
        with_headers: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, String> {
        let first = with_headers(self.http.get(url)).build().map_err(|error| self.explain(error))?;
        let mut url = first.url().clone();
        for _ in 0..=MAX_REDIRECTS {
            self.guard.check_host(&url)?;
            let mut headers = first.headers().clone();
            if url.origin() != first.url().origin() {
                headers.remove(AUTHORIZATION);
            }
            let response = self.http.get(url).headers(headers).send().await.map_err(|error| self.explain(error))?;
            match redirect_target(&response) {
                Some(next) => url = next,
                None => return Ok(response),
            }
        }
        Err("too many redirects".into())
    }

    /// Writes at most `limit` bytes to `output`, and gives their digest.
    pub async fn receive(
        &self,
        mut response: Response,
        limit: u64,
        output: &mut impl Write,
    ) -> Result<Sha256, Unfinished> {
        if response.content_length().is_some_and(|length| length > limit) {
            return Err(Unfinished::TooLarge);
        }
        let (mut hasher, mut size) = (Hasher::default(), 0);
        let cut_short =
            |size, error| Unfinished::Network(format!("it was cut short after {size} bytes: {}", self.explain(error)));
        while let Some(chunk) = response.chunk().await.map_err(|error| cut_short(size, error))? {
            size += chunk.len() as u64;
            if size > limit {
                return Err(Unfinished::TooLarge);
            }
            hasher.update(&chunk);
            output.write_all(&chunk).map_err(Unfinished::Output)?;
        }
        Ok(hasher.finish())
    }

    fn explain(&self, error: reqwest::Error) -> String {
        match error.is_timeout() {
            true => format!("the server stalled, sending nothing for {} s", self.stall_seconds),
            false => causes(&error.without_url()),
        }
    }
}

fn client(network: &Network, guard: Guard) -> Result<reqwest::Client, Box<dyn Error>> {
    let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
    for authority in CertificateDer::pem_slice_iter(network.authorities.as_bytes()) {
        roots.add(authority?)?;
    }
    let tls = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("fissile/", env!("CARGO_PKG_VERSION")))
        .tls_backend_preconfigured(tls)
        .dns_resolver(guard)
        .redirect(Policy::none())
        .read_timeout(Duration::from_secs(network.stall_seconds));
    // Without the setting, HTTPS_PROXY and its kin apply, which some clusters put into every pod.
    if let Some(proxy) = &network.proxy {
        builder = builder.proxy(Proxy::all(proxy)?.no_proxy(NoProxy::from_string(&network.no_proxy)));
    }
    Ok(builder.build()?)
}

fn redirect_target(response: &Response) -> Option<Url> {
    let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection())?;
    response.url().join(str::from_utf8(location.as_bytes()).ok()?).ok()
}

/// Passwords and signed queries stay out of Events and logs.
pub fn without_secrets(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}
