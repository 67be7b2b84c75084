//! A port for a runtime that has yet to start.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use tokio::net::TcpSocket;

/// While this is held, the kernel gives the port to nobody who asks for any free one. Otherwise another server
/// could get it first, and would be sent the function.
pub struct ReservedPort {
    pub address: SocketAddr,
    _holder: TcpSocket,
}

impl ReservedPort {
    pub fn new() -> io::Result<Self> {
        // The holder never listens. Both runtimes set SO_REUSEADDR too, so they can bind loopback beside it.
        let holder = TcpSocket::new_v4()?;
        holder.set_reuseaddr(true)?;
        holder.bind((Ipv4Addr::UNSPECIFIED, 0).into())?;
        Ok(Self { address: (Ipv4Addr::LOCALHOST, holder.local_addr()?.port()).into(), _holder: holder })
    }
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;
    use crate::dev::ANY_PORT;

    #[test]
    fn only_a_server_that_names_the_port_gets_it() {
        let reserved: Vec<_> = (0..100).map(|_| ReservedPort::new().unwrap()).collect();
        for _ in 0..2_000 {
            let other = TcpListener::bind(ANY_PORT).unwrap().local_addr().unwrap();
            assert!(reserved.iter().all(|port| port.address != other));
        }

        let address = reserved[0].address;
        assert!(TcpStream::connect(address).is_err());
        let _runtime = TcpListener::bind(address).unwrap();
        assert!(TcpStream::connect(address).is_ok());
    }
}
