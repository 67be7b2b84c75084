//! The install's certificate authority, and the Secrets that are made from it.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Context as _;
use aws_lc_rs::{hmac, rand};
use fissile_controller::{Cluster, Key, managed_metadata};
use fissile_crds::labels;
use fissile_wire::{
    signing::{self, Signer},
    tls::{AUTHORITY_FILE, CERTIFICATE_FILE, Identity, KEY_FILE, Pem},
};
use k8s_openapi::{ByteString, api::core::v1::Secret, apimachinery::pkg::apis::meta::v1::OwnerReference};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use sha2::{Digest, Sha256};
use time::OffsetDateTime;

use crate::{Context, Settings, caches::ISSUED_ANNOTATION};

pub(crate) const AUTHORITY_SECRET: &str = "fissile-ca";
const AUTHORITY_KEY: &str = "ca.key";
const REVISION_KEY: &str = "revision.key";
const AUTHORITY_LIFETIME: Duration = Duration::from_secs(30 * 365 * 86_400);
/// Certificates start early, for nodes whose clocks are behind.
const BACKDATE: Duration = Duration::from_secs(3600);

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    certificate: Vec<u8>,
    fingerprint: String,
    lifetime: Duration,
    /// Keys the hashes that name revisions, so that a label tells nothing of a Secret's value.
    pub revision_key: hmac::Key,
}

impl Authority {
    pub(crate) async fn load(cluster: &Cluster, settings: &Settings) -> anyhow::Result<Self> {
        let data = read_or_create(cluster, &settings.namespace, AUTHORITY_SECRET, Self::generate).await?;
        Self::from_data(&data, Duration::from_secs(settings.certificate_seconds.into()))
            .with_context(|| format!("Secret {AUTHORITY_SECRET} is damaged; delete it to start with a new authority"))
    }

    fn generate() -> anyhow::Result<Data> {
        let key = KeyPair::generate()?;
        let certificate = authority_params().self_signed(&key)?;
        Ok(data([
            (AUTHORITY_FILE, certificate.pem().into()),
            (AUTHORITY_KEY, key.serialize_pem().into()),
            (REVISION_KEY, random_text()?),
        ]))
    }

    fn from_data(data: &Data, lifetime: Duration) -> anyhow::Result<Self> {
        let certificate = value(data, AUTHORITY_FILE)?.to_vec();
        Ok(Self {
            issuer: Issuer::new(authority_params(), KeyPair::from_pem(str::from_utf8(value(data, AUTHORITY_KEY)?)?)?),
            fingerprint: hex::encode(&Sha256::digest(&certificate)[..8]),
            revision_key: hmac::Key::new(hmac::HMAC_SHA256, value(data, REVISION_KEY)?),
            certificate,
            lifetime,
        })
    }

    /// The authority's own certificate, in PEM.
    pub fn certificate(&self) -> &[u8] {
        &self.certificate
    }

    pub fn issue_for_operator(&self, namespace: &str) -> anyhow::Result<Pem> {
        self.issue(vec![Identity::Operator.to_string(), format!("webhook.{namespace}.svc")])
    }

    fn issue(&self, names: Vec<String>) -> anyhow::Result<Pem> {
        let mut params = valid_for(self.lifetime, "Fissile");
        params.subject_alt_names = CertificateParams::new(names)?.subject_alt_names;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        let key = KeyPair::generate()?;
        Ok(Pem {
            certificate: params.signed_by(&key, &self.issuer)?.pem().into(),
            key: key.serialize_pem().into(),
            authority: self.certificate.clone(),
        })
    }

    pub fn renew_after(&self) -> Duration {
        self.lifetime / 3
    }

    fn stamp(&self, now: i64) -> String {
        format!("{} {now} {}", self.fingerprint, now + self.renew_after().as_secs() as i64)
    }

    /// How long a certificate with this stamp can be left alone, under today's lifetime and its own.
    fn time_left(&self, stamp: &str, now: i64) -> Option<Duration> {
        let (issued, renewal) = stamp.strip_prefix(&self.fingerprint)?.trim().split_once(' ')?;
        let due =
            issued.parse::<i64>().ok()?.saturating_add(self.renew_after().as_secs() as i64).min(renewal.parse().ok()?);
        (due > now).then(|| Duration::from_secs(due.abs_diff(now)))
    }
}

impl Context {
    /// Makes sure that a Secret holds a fresh certificate for `holder`, and gives the time after
    /// which to call again. It makes no request while the Secret is in order.
    pub async fn ensure_certificate(
        &self,
        secret: &Key,
        holder: &Identity,
        owner: Option<OwnerReference>,
    ) -> anyhow::Result<Duration> {
        let now = OffsetDateTime::now_utc().unix_timestamp();
        let stamp = self.caches.secrets.get(secret);
        if let Some(left) = stamp.and_then(|stamp| self.authority.time_left(stamp.issued.as_ref()?, now)) {
            return Ok(left);
        }
        let pem = self.authority.issue(vec![holder.to_string()])?;
        let mut metadata = managed_metadata(secret, owner);
        metadata.annotations = Some(labels::map([(ISSUED_ANNOTATION, &self.authority.stamp(now))]));
        let data = data([(CERTIFICATE_FILE, pem.certificate), (KEY_FILE, pem.key), (AUTHORITY_FILE, pem.authority)]);
        self.cluster.apply(&Secret { metadata, data: Some(data), ..Secret::default() }).await?;
        Ok(self.authority.renew_after())
    }
}

/// The Secret for the agents of the pods that belong to the object with this UID.
pub fn agent_secret_name(owner_uid: &str) -> String {
    format!("fissile-agent-{owner_uid}")
}

/// Keeps the key of an earlier Fission install, so that callers who hold it go on working.
pub(crate) async fn load_signer(cluster: &Cluster, settings: &Settings) -> anyhow::Result<Signer> {
    let generate = || Ok(data([(signing::SECRET_KEY, random_text()?)]));
    let data = read_or_create(cluster, &settings.namespace, signing::SECRET_NAME, generate).await?;
    Ok(Signer::new(value(&data, signing::SECRET_KEY).context(format!("Secret {}", signing::SECRET_NAME))?))
}

type Data = BTreeMap<String, ByteString>;

fn data<const N: usize>(entries: [(&str, Vec<u8>); N]) -> Data {
    entries.into_iter().map(|(key, value)| (key.to_owned(), ByteString(value))).collect()
}

fn value<'a>(data: &'a Data, key: &str) -> anyhow::Result<&'a [u8]> {
    Ok(&data.get(key).with_context(|| format!("key {key} is missing"))?.0)
}

async fn read_or_create(
    cluster: &Cluster,
    namespace: &str,
    name: &str,
    generate: fn() -> anyhow::Result<Data>,
) -> anyhow::Result<Data> {
    let api = cluster.api::<Secret>(namespace);
    if let Some(secret) = api.get_opt(name).await.with_context(|| format!("cannot read Secret {name}"))? {
        return Ok(secret.data.unwrap_or_default());
    }
    let metadata = managed_metadata(&Key::new(namespace, name), None);
    let secret = Secret { metadata, data: Some(generate()?), ..Secret::default() };
    let secret = match cluster.create(&secret).await {
        // The other replica came first.
        Err(kube::Error::Api(status)) if status.is_already_exists() => api.get(name).await?,
        created => created.map(|()| secret).with_context(|| format!("cannot create Secret {name}"))?,
    };
    Ok(secret.data.unwrap_or_default())
}

fn random_text() -> anyhow::Result<Vec<u8>> {
    let mut bytes = [0; 32];
    rand::fill(&mut bytes).ok().context("the system gives no random bytes")?;
    Ok(hex::encode(bytes).into())
}

fn authority_params() -> CertificateParams {
    let mut params = valid_for(AUTHORITY_LIFETIME, "Fissile CA");
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    params
}

fn valid_for(lifetime: Duration, common_name: &str) -> CertificateParams {
    let (mut params, now) = (CertificateParams::default(), OffsetDateTime::now_utc());
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    (params.not_before, params.not_after) = (now - BACKDATE, now + lifetime);
    params
}

#[cfg(test)]
mod tests {
    use fissile_wire::tls::Credentials;
    use tokio::net::TcpListener;

    use super::*;

    fn authority() -> Authority {
        Authority::from_data(&Authority::generate().unwrap(), Duration::from_secs(300)).unwrap()
    }

    async fn handshake(client: &Credentials, server: &Credentials, expected: &Identity) -> Option<Identity> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let accept = async { server.accept(listener.accept().await.unwrap().0).await };
        let (connected, accepted) = tokio::join!(client.connect(listener.local_addr().unwrap(), expected), accept);
        connected.and(accepted).ok().map(|(_, caller)| caller)
    }

    #[tokio::test]
    async fn both_ends_of_a_handshake_prove_who_they_are() {
        let (ours, foreign) = (authority(), authority());
        let holding = |identity: &Identity| Credentials::new(ours.issue(vec![identity.to_string()]).unwrap()).unwrap();
        let agent = Identity::Agent { namespace: "shop".into() };
        let operator = Credentials::new(ours.issue_for_operator("fission").unwrap()).unwrap();
        let impostor = Pem { authority: ours.certificate.clone(), ..foreign.issue_for_operator("fission").unwrap() };

        assert_eq!(handshake(&operator, &holding(&agent), &agent).await, Some(Identity::Operator));
        assert_eq!(
            handshake(&holding(&agent), &holding(&Identity::Store), &Identity::Store).await,
            Some(agent.clone())
        );
        assert_eq!(handshake(&operator, &holding(&agent), &Identity::Agent { namespace: "other".into() }).await, None);
        assert_eq!(handshake(&Credentials::new(impostor).unwrap(), &holding(&agent), &agent).await, None);
    }

    #[test]
    fn a_certificate_is_renewed_after_a_third_of_its_life_or_under_a_new_authority() {
        let ours = authority();
        assert_eq!(ours.time_left(&ours.stamp(1000), 1040), Some(Duration::from_secs(60)));
        assert_eq!(ours.time_left(&ours.stamp(1000), 1100), None);
        assert_eq!(ours.time_left(&authority().stamp(1000), 1040), None);
    }
}
