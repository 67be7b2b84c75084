//! HTTP and HTTPS downloads from addresses that a user gave.

use std::{
    io::Write,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use fissile_wire::{
    job::{Cause, Failure, Limits, Network},
    store::{Hasher, Sha256, causes},
};
use reqwest::{
    NoProxy, Proxy, RequestBuilder, Response, StatusCode, Url,
    dns::{Addrs, Name, Resolve, Resolving},
    header::{AUTHORIZATION, LOCATION},
    redirect::Policy,
};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};

use super::{platform, too_large};

const MAX_REDIRECTS: usize = 10;

/// Writes the body to `output`, and gives its digest.
pub(super) async fn get(
    url: &str,
    network: &Network,
    limits: Limits,
    output: &mut impl Write,
) -> Result<Sha256, Failure> {
    let url =
        Url::parse(url).map_err(|error| Failure::new(Cause::Download, format!("the URL is malformed: {error}")))?;
    let shown = without_secrets(&url);
    let failed = |why: String| Failure::new(Cause::Download, format!("cannot download {shown}: {why}"));
    let client = Client::new(network)?;
    let response = client.get(url, |request| request).await.map_err(failed)?;
    if response.status() != StatusCode::OK {
        return Err(failed(format!("the server answered {}", response.status())));
    }
    match client.receive(response, limits.archive_bytes, output).await {
        Ok(sha256) if sha256 == Sha256::of(b"") => Err(failed("the server sent an empty body".into())),
        Ok(sha256) => Ok(sha256),
        Err(Unfinished::TooLarge) => Err(too_large(limits)),
        Err(Unfinished::Network(why)) => Err(failed(why)),
        Err(Unfinished::Disk(failure)) => Err(failure),
    }
}

/// Connects to no address that a download may not reach.
pub(super) struct Client {
    http: reqwest::Client,
    stall_seconds: u64,
}

/// Why a body did not arrive whole.
pub(super) enum Unfinished {
    TooLarge,
    Network(String),
    Disk(Failure),
}

impl Client {
    pub(super) fn new(network: &Network) -> Result<Self, Failure> {
        let http = client(network).map_err(|error| platform("the download settings are wrong")(causes(&*error)))?;
        Ok(Self { http, stall_seconds: network.stall_seconds })
    }

    /// Follows redirects, with credentials to the first origin alone. reqwest would compare each hop only with the
    /// one before it, and so hand them to a second host that redirects to itself.
    pub(super) async fn get(
        &self,
        url: Url,
        with_headers: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, String> {
        let first = with_headers(self.http.get(url)).build().map_err(|error| self.explain(error))?;
        let mut url = first.url().clone();
        for _ in 0..=MAX_REDIRECTS {
            check_host(&url)?;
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
    pub(super) async fn receive(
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
            output.write_all(&chunk).map_err(platform("cannot write to the pod's volume")).map_err(Unfinished::Disk)?;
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

fn client(network: &Network) -> Result<reqwest::Client, Box<dyn std::error::Error>> {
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
        .dns_resolver(GuardedResolver)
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
fn without_secrets(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// An address in the URL itself never reaches the resolver.
fn check_host(url: &Url) -> Result<(), String> {
    url.host_str().and_then(|host| host.trim_matches(['[', ']']).parse().ok()).map_or(Ok(()), check_address)
}

/// A cloud's metadata service hands out the node's credentials, and a download would make them a function's code.
fn check_address(address: IpAddr) -> Result<(), String> {
    const NAT64: [u16; 6] = [0x64, 0xff9b, 0, 0, 0, 0];
    const AWS_METADATA: Ipv6Addr = Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254);
    const GOOGLE_METADATA: Ipv6Addr = Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254);
    const ALIBABA_METADATA: Ipv4Addr = Ipv4Addr::new(100, 100, 100, 200);
    let refused = match address.to_canonical() {
        IpAddr::V4(v4) => v4.is_link_local() || v4 == ALIBABA_METADATA,
        IpAddr::V6(v6) if v6.segments().starts_with(&NAT64) => {
            return check_address(Ipv4Addr::from_bits(v6.to_bits() as u32).into());
        }
        IpAddr::V6(v6) => v6.is_unicast_link_local() || [AWS_METADATA, GOOGLE_METADATA].contains(&v6),
    };
    if refused { Err(format!("{address} is a link-local or metadata address, and those are refused")) } else { Ok(()) }
}

/// Checks the very addresses that will be connected to, so that a name cannot change its answer in between.
struct GuardedResolver;

impl Resolve for GuardedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            addresses.iter().try_for_each(|address| check_address(address.ip()))?;
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests;
