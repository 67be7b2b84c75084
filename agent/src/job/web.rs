//! HTTP and HTTPS downloads from addresses that a user gave.

use std::io::{self, Write};

use fissile_download::{AddressFilter, Client, Unfinished, without_secrets};
use fissile_wire::{
    job::{Cause, Limits, Network, TaskFailure},
    store::Sha256,
};
use reqwest::{StatusCode, Url};

use super::{platform, too_large};

/// Writes the body to `output`, and gives its digest.
pub(super) async fn get(
    url: &str,
    network: &Network,
    limits: Limits,
    output: &mut impl Write,
) -> Result<Sha256, TaskFailure> {
    let url =
        Url::parse(url).map_err(|error| TaskFailure::new(Cause::Download, format!("the URL is malformed: {error}")))?;
    let shown = without_secrets(&url);
    let failed = |why: String| TaskFailure::new(Cause::Download, format!("cannot download {shown}: {why}"));
    let client = client(network)?;
    let response = client.get(url, |request| request).await.map_err(|error| failed(error.message))?;
    if response.status() != StatusCode::OK {
        return Err(failed(format!("the server answered {}", response.status())));
    }
    match client.receive(response, limits.archive_bytes, output).await {
        Ok(sha256) if sha256 == Sha256::of(b"") => Err(failed("the server sent an empty body".into())),
        Ok(sha256) => Ok(sha256),
        Err(Unfinished::TooLarge) => Err(too_large(limits)),
        Err(Unfinished::Network(why)) => Err(failed(why)),
        Err(Unfinished::Output(error)) => Err(cannot_write(error)),
    }
}

pub(super) fn client(network: &Network) -> Result<Client, TaskFailure> {
    Client::new(network, AddressFilter::ForUser).map_err(platform("the download settings are wrong"))
}

pub(super) fn cannot_write(error: io::Error) -> TaskFailure {
    platform("cannot write to the pod's volume")(error)
}

#[cfg(test)]
mod tests;
