//! Starts the program with certificates of a throwaway authority.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use fissile_wire::{
    store::Client,
    tls::{Identity, testing::Authority},
};
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_fissile-store");

/// Killed when dropped.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Store {
    process: Process,
    address: String,
    authority: Authority,
    _tls: TempDir,
}

impl Store {
    /// `command` must end by running [`PROGRAM`] with the arguments that are added to it.
    pub fn start(command: &mut Command) -> Self {
        let (authority, tls) = (Authority::default(), TempDir::new().unwrap());
        authority.write(&Identity::Store, tls.path());
        command.args(["--port=0", "--monitor-port=0", "--tls-directory"]).arg(tls.path());
        let mut process = Process(command.env("FISSILE_LOG", "info").stderr(Stdio::piped()).spawn().unwrap());
        let mut log = BufReader::new(process.0.stderr.take().unwrap())
            .lines()
            .map_while(Result::ok)
            .inspect(|line| println!("{line}"));
        let port = log.find_map(|line| serde_json::from_str::<serde_json::Value>(&line).ok()?["port"].as_u64());
        std::thread::spawn(move || log.for_each(drop));
        Self { process, address: format!("127.0.0.1:{}", port.expect("the store did not start")), authority, _tls: tls }
    }

    pub fn client(&self, identity: &Identity) -> Client {
        Client::new(&self.address, self.authority.credentials(identity))
    }

    pub fn operator(&self) -> Client {
        self.client(&Identity::Operator)
    }

    pub fn agent(&self, namespace: &str) -> Client {
        self.client(&Identity::Agent { namespace: namespace.into() })
    }

    pub fn peak_memory_kib(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.0.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse().unwrap()
    }
}
