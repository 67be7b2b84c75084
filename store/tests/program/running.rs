//! Starts the program with certificates of a throwaway authority.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use fissile_wire::{
    store::Client,
    tls::{AUTHORITY_FILE, CERTIFICATE_FILE, Credentials, Identity, KEY_FILE, Pem},
};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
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
    authority: CertifiedIssuer<'static, KeyPair>,
    _tls: TempDir,
}

impl Store {
    /// `command` must end by running [`PROGRAM`] with the arguments that are added to it.
    pub fn start(command: &mut Command) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "test authority");
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let (tls, pem) = (TempDir::new().unwrap(), issue(&authority, &Identity::Store));
        for (name, bytes) in [(CERTIFICATE_FILE, pem.certificate), (KEY_FILE, pem.key), (AUTHORITY_FILE, pem.authority)]
        {
            fs::write(tls.path().join(name), bytes).unwrap();
        }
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
        Client::new(&self.address, Credentials::new(issue(&self.authority, identity)).unwrap())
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

fn issue(authority: &CertifiedIssuer<'_, KeyPair>, identity: &Identity) -> Pem {
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new([identity.to_string()]).unwrap().signed_by(&key, authority).unwrap();
    Pem { certificate: certificate.pem().into(), key: key.serialize_pem().into(), authority: authority.pem().into() }
}
