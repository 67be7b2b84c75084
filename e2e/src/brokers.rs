//! Real message brokers on the node's address, and just enough of a client for each.

mod kafka;
mod nats;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

pub use kafka::Kafka;
pub use nats::Nats;

use crate::cluster::NODE;
use crate::run;

/// The one account of a broker's secured port.
pub const USER: &str = "shop";
pub const PASSWORD: &str = "open-sesame";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stored {
    pub key: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

/// Writes `ca.crt`, and for the node's address `node.crt` and `node.key`, which also serve a client.
fn issue_certificates(folder: &Path) {
    let request = |name: &str, more: &str| {
        let common = "req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
        let arguments = format!("{common} -subj /CN={name} -keyout {name}.key -out {name}.crt {more}");
        run(Command::new("openssl").current_dir(folder).args(arguments.split_whitespace())).ok();
    };
    request("ca", "");
    request(
        "node",
        &format!("-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:{NODE}"),
    );
}

fn read(folder: &Path, name: &str) -> String {
    std::fs::read_to_string(folder.join(name)).unwrap()
}
