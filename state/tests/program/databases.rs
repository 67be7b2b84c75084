//! A database of a test's own.

use std::{
    fs,
    os::unix::{fs::chown, process::CommandExt},
    path::PathBuf,
    process::{Command, Stdio},
};

use tempfile::TempDir;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Database {
    pub folder: TempDir,
    is_postgres: bool,
}

impl Database {
    pub fn sqlite() -> Self {
        Self { folder: TempDir::new().unwrap(), is_postgres: false }
    }

    pub fn postgres() -> Self {
        let database = Self { folder: TempDir::new().unwrap(), is_postgres: true };
        if rustix::process::geteuid().is_root() {
            chown(database.folder.path(), Some(NOBODY), None).unwrap();
        }
        database.run("initdb", &["--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-locale"]);
        database.start();
        database
    }

    pub fn is_postgres(&self) -> bool {
        self.is_postgres
    }

    pub fn url(&self) -> String {
        match self.is_postgres {
            true => format!("postgres://test@localhost/postgres?host={}", self.folder.path().display()),
            false => format!("sqlite://{}/state.db", self.folder.path().display()),
        }
    }

    pub fn flag(&self) -> String {
        match self.is_postgres {
            true => format!("--database-url={}", self.url()),
            false => format!("--directory={}", self.folder.path().display()),
        }
    }

    pub fn start(&self) {
        let options = format!("-c listen_addresses= -c unix_socket_directories={}", self.folder.path().display());
        self.run("pg_ctl", &["start", "--log=log", "--options", &options]);
    }

    /// As in a crash.
    pub fn stop(&self) {
        self.run("pg_ctl", &["stop", "--mode=immediate"]);
    }

    fn run(&self, program: &str, arguments: &[&str]) {
        let output = self.command(program).args(arguments).output().unwrap();
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    }

    fn command(&self, program: &str) -> Command {
        let versions = fs::read_dir("/usr/lib/postgresql").expect("PostgreSQL is missing; run `e2e/tools services`");
        let path: PathBuf = versions.map(|version| version.unwrap().path().join("bin").join(program)).max().unwrap();
        let mut command = Command::new(path);
        command.current_dir(self.folder.path()).env("PGDATA", self.folder.path().join("data")).stdin(Stdio::null());
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if self.is_postgres() {
            let _ = self.command("pg_ctl").args(["stop", "--mode=immediate"]).output();
        }
    }
}
