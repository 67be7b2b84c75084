//! The addresses that a user's URL may not lead to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use reqwest::{
    Url,
    dns::{Addrs, Name, Resolve, Resolving},
};

/// On whose network a request is made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AddressFilter {
    /// In a pod or on a machine of the user's own.
    ForUser,
    /// In a pod of the platform, whose loopback is not the user's to reach.
    ForPlatform,
}

impl AddressFilter {
    /// An address in the URL itself never reaches the resolver.
    pub(crate) fn check_host(self, url: &Url) -> Result<(), String> {
        let address = url.host_str().and_then(|host| host.trim_matches(['[', ']']).parse().ok());
        address.map_or(Ok(()), |address| self.check(address))
    }

    fn check(self, address: IpAddr) -> Result<(), String> {
        let plain = address.to_canonical();
        if self == Self::ForPlatform && (plain.is_loopback() || plain.is_unspecified()) {
            return Err(format!("{address} is a loopback address, and those are refused"));
        }
        check_address(address)
    }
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
impl Resolve for AddressFilter {
    fn resolve(&self, name: Name) -> Resolving {
        let filter = *self;
        Box::pin(async move {
            let addresses: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            addresses.iter().try_for_each(|address| filter.check(address.ip()))?;
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

/// Only the check is called: nothing here opens a connection.
#[cfg(test)]
mod tests {
    use super::*;

    fn passes(filter: AddressFilter, host: &str) -> bool {
        filter.check_host(&Url::parse(&format!("http://{host}/")).unwrap()).is_ok()
    }

    #[test]
    fn link_local_addresses_are_refused_however_they_are_spelled() {
        for filter in [AddressFilter::ForUser, AddressFilter::ForPlatform] {
            for host in [
                "169.254.7.7",
                "2851997447",
                "0xa9.0xfe.7.7",
                "[::ffff:169.254.7.7]",
                "[64:ff9b::a9fe:707]",
                "[fe80::7]",
            ] {
                assert!(!passes(filter, host), "{host}");
            }
            for host in ["10.0.0.7", "192.0.2.7", "[2001:db8::7]", "files.example"] {
                assert!(passes(filter, host), "{host}");
            }
        }
    }

    #[test]
    fn the_platforms_own_loopback_is_refused() {
        for host in ["127.0.0.7", "0.0.0.0", "[::1]", "[::ffff:127.0.0.1]"] {
            assert!(passes(AddressFilter::ForUser, host) && !passes(AddressFilter::ForPlatform, host), "{host}");
        }
    }
}
