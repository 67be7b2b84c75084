//! HTTP and HTTPS from addresses that a user gave: archives, images, and the keys of OpenID providers.

mod filter;
mod openid;

use std::{
    error::Error,
    io::{self, Write},
    sync::Arc,
    time::Duration,
};

use fissile_wire::{
    causes,
    job::Network,
    store::{Hasher, Sha256},
};
use reqwest::{
    NoProxy, Proxy, RequestBuilder, Response, Url,
    header::{AUTHORIZATION, LOCATION},
    redirect::Policy,
};
use rustls::{
    ClientConfig, InvalidMessage, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};

pub use self::filter::AddressFilter;

const MAX_REDIRECTS: usize = 10;

/// Connects to no address that a download may not reach.
pub struct Client {
    http: reqwest::Client,
    filter: AddressFilter,
    stall_seconds: u64,
}

/// Why a request got no response.
#[derive(Debug)]
pub struct NoResponse {
    pub message: String,
    /// The server replied to the TLS handshake with something else, as one that speaks plain HTTP does.
    pub is_not_tls: bool,
}

impl From<String> for NoResponse {
    fn from(message: String) -> Self {
        Self { message, is_not_tls: false }
    }
}

/// Why a body did not arrive whole.
pub enum Unfinished {
    TooLarge,
    Network(String),
    Output(io::Error),
}

impl Client {
    pub fn new(network: &Network, filter: AddressFilter) -> Result<Self, String> {
        let http = client(network, filter).map_err(|error| causes(&*error))?;
        Ok(Self { http, filter, stall_seconds: network.stall_seconds })
    }

    /// Follows redirects, with credentials to the first origin alone. reqwest would compare each hop only with the
    /// one before it, and so hand them to a second host that redirects to itself.
    pub async fn get(
        &self,
        url: Url,
        with_headers: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, NoResponse> {
        let first = with_headers(self.http.get(url)).build().map_err(|error| self.explain(error))?;
        let mut url = first.url().clone();
        for _ in 0..=MAX_REDIRECTS {
            self.filter.check_host(&url)?;
            let mut headers = first.headers().clone();
            if url.origin() != first.url().origin() {
                headers.remove(AUTHORIZATION);
            }
            let response = self.http.get(url).headers(headers).send().await;
            let response = response
                .map_err(|error| NoResponse { is_not_tls: is_not_tls(&error), message: self.explain(error) })?;
            match redirect_target(&response) {
                Some(next) => url = next,
                None => return Ok(response),
            }
        }
        Err("too many redirects".to_owned().into())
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

fn client(network: &Network, filter: AddressFilter) -> Result<reqwest::Client, Box<dyn Error>> {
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
        .dns_resolver(filter)
        .redirect(Policy::none())
        .read_timeout(Duration::from_secs(network.stall_seconds));
    // Without the setting, HTTPS_PROXY and its kin apply, which some clusters put into every pod.
    if let Some(proxy) = &network.proxy {
        builder = builder.proxy(Proxy::all(proxy)?.no_proxy(NoProxy::from_string(&network.no_proxy)));
    }
    Ok(builder.build()?)
}

fn is_not_tls(error: &(dyn Error + 'static)) -> bool {
    // The `source` of an I/O error skips the error that it wraps.
    let mut chain = std::iter::successors(Some(error), |error| match error.downcast_ref::<io::Error>() {
        Some(wrapper) => wrapper.get_ref().map(|wrapped| wrapped as &dyn Error),
        None => (*error).source(),
    });
    let not_tls = rustls::Error::InvalidMessage(InvalidMessage::InvalidContentType);
    chain.any(|error| error.downcast_ref() == Some(&not_tls))
}

fn redirect_target(response: &Response) -> Option<Url> {
    let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection())?;
    response.url().join(str::from_utf8(location.as_bytes()).ok()?).ok()
}

/// Passwords and signed queries stay out of Events and logs.
pub fn without_secrets(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}
