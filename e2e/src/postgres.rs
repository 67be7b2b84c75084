//! A PostgreSQL server on the node's address, and the `state` service on it.

use std::os::unix::{fs::chown, process::CommandExt};
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use crate::cluster::NODE;
use crate::platform::{self, Patched};
use crate::run;
use crate::server::free_port;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// Stopped when dropped.
pub struct Postgres {
    folder: TempDir,
    port: u16,
}

impl Postgres {
    pub fn started() -> Self {
        let server = Self { folder: TempDir::new().unwrap(), port: free_port() };
        chown(server.folder.path(), Some(NOBODY), None).unwrap();
        run(&mut server.control(&["init", "--options=--no-sync --auth=trust --username=test --no-locale"])).ok();
        std::fs::write(server.folder.path().join("data/pg_hba.conf"), "host all all all trust\n").unwrap();
        let options = format!("-p {} -c listen_addresses={NODE} -c unix_socket_directories=", server.port);
        run(&mut server.control(&["start", "--log=log", "--options", &options])).ok();
        server
    }

    /// As after a crash.
    pub fn restart(&self) {
        run(&mut self.control(&["restart", "--log=log", "--mode=immediate"])).ok();
    }

    /// Two replicas of the service use this server until the result is dropped.
    pub fn serve_state(&self) -> Patched {
        let url = format!("postgres://test@{NODE}:{}/postgres", self.port);
        let container = json!({"name": "state", "env": [{"name": "FISSILE_STATE_DATABASE_URL", "value": url}]});
        platform::patch("state", json!({"replicas": 2, "template": {"spec": {"containers": [container]}}}))
    }

    fn control(&self, arguments: &[&str]) -> Command {
        let versions = std::fs::read_dir("/usr/lib/postgresql").expect("PostgreSQL is missing (see e2e/tools)");
        let mut command = Command::new(versions.map(|it| it.unwrap().path().join("bin/pg_ctl")).max().unwrap());
        command.args(arguments).current_dir(&self.folder).env("PGDATA", self.folder.path().join("data"));
        command.uid(NOBODY).gid(NOBODY);
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = run(&mut self.control(&["stop", "--mode=immediate"]));
    }
}
