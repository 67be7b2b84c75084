//! The client for a collector: OpenTelemetry's exporter, over our own connections.

use std::{env, path::Path, sync::Arc};

use anyhow::{Context, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use opentelemetry::KeyValue;
use opentelemetry_http::{HttpClient, HttpError, hyper::HyperClient};
use opentelemetry_otlp::{SpanExporter, WithExportConfig, WithHttpConfig, WithTonicConfig};
use opentelemetry_sdk::{
    Resource,
    resource::{EnvResourceDetector, TelemetryResourceDetector},
    trace::{SpanData, SpanExporter as _},
};
use parking_lot::Mutex;
use rustls::{
    ClientConfig, RootCertStore,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tonic::transport::Endpoint;

use crate::{
    export::Destination,
    settings::{Protocol, Settings},
};

/// Why the last HTTP request got no answer. The exporter itself says only "network error".
type Cause = Arc<Mutex<Option<String>>>;

pub struct Collector {
    settings: Settings,
    resource: Resource,
    /// Made anew after a failure, since its connection may lead to a lost node, or its certificate have been renewed.
    exporter: Option<SpanExporter>,
    cause: Cause,
}

impl Collector {
    /// It connects when it is first used, on the runtime that it was made in.
    pub fn new(settings: &Settings, service: &'static str) -> anyhow::Result<Self> {
        let (settings, resource) = (settings.clone(), resource(service));
        let mut collector = Self { settings, resource, exporter: None, cause: Cause::default() };
        collector.exporter = Some(collector.new_exporter()?);
        Ok(collector)
    }

    fn new_exporter(&self) -> anyhow::Result<SpanExporter> {
        let Settings { endpoint, protocol, timeout, .. } = &self.settings;
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls(&self.settings)?).https_or_http();
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let mut exporter = match protocol {
            Protocol::Grpc => {
                let endpoint = Endpoint::from(endpoint.clone()).connect_timeout(*timeout).timeout(*timeout);
                let channel = endpoint.connect_with_connector_lazy(connector.enable_http2().wrap_connector(tcp));
                SpanExporter::builder().with_tonic().with_channel(channel).with_timeout(*timeout).build()
            }
            Protocol::Http => {
                let client = HyperClient::new(connector.enable_http1().wrap_connector(tcp), *timeout, None);
                let client = Client { inner: client, cause: self.cause.clone() };
                let builder = SpanExporter::builder().with_http().with_http_client(client);
                builder.with_endpoint(endpoint.to_string()).with_timeout(*timeout).build()
            }
        }?;
        exporter.set_resource(&self.resource);
        Ok(exporter)
    }

    async fn export(&mut self, batch: Vec<SpanData>) -> anyhow::Result<()> {
        let exporter = self.exporter.take().map_or_else(|| self.new_exporter(), Ok)?;
        // The exporter begins no attempt after the timeout, but its deadline for one does not cover all of it.
        let sent = tokio::time::timeout(self.settings.timeout * 2, exporter.export(batch)).await;
        match (sent, self.cause.lock().take()) {
            (Ok(Ok(())), _) => self.exporter = Some(exporter),
            (_, Some(cause)) => anyhow::bail!(cause),
            (failure, None) => failure.context("no answer")??,
        }
        Ok(())
    }
}

impl Destination for Collector {
    async fn send(&mut self, batch: Vec<SpanData>) -> Result<(), String> {
        let sent = self.export(batch).await;
        sent.map_err(|error| format!("{} to {}: {error:#}", self.settings.protocol.name(), self.settings.endpoint))
    }
}

#[derive(Debug)]
struct Client {
    inner: HyperClient<HttpsConnector<HttpConnector>>,
    cause: Cause,
}

#[async_trait]
impl HttpClient for Client {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let answer = self.inner.send_bytes(request).await;
        *self.cause.lock() = answer
            .as_ref()
            .err()
            .map(|error| anyhow::Chain::new(&**error).map(ToString::to_string).collect::<Vec<_>>().join(": "));
        answer
    }
}

/// `OTEL_RESOURCE_ATTRIBUTES` overrides our attributes, and `OTEL_SERVICE_NAME` overrides both.
fn resource(service: &'static str) -> Resource {
    let from = |key, name| Some(KeyValue::new(key, env::var(name).ok().filter(|value| !value.is_empty())?));
    let pod =
        [("service.instance.id", "POD_NAME"), ("k8s.pod.name", "POD_NAME"), ("k8s.namespace.name", "POD_NAMESPACE")];
    Resource::builder_empty()
        .with_service_name(service)
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")))
        .with_attributes(pod.into_iter().filter_map(|(key, name)| from(key, name)))
        .with_detectors(&[Box::new(TelemetryResourceDetector), Box::new(EnvResourceDetector::new())])
        .with_attributes(from("service.name", "OTEL_SERVICE_NAME"))
        .build()
}

fn tls(settings: &Settings) -> anyhow::Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    match &settings.authorities {
        Some(path) => certificates(path)?.into_iter().try_for_each(|authority| roots.add(authority))?,
        None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
    }
    let config = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
    let config = config.with_safe_default_protocol_versions()?.with_root_certificates(roots);
    let Some((certificate, key)) = &settings.identity else { return Ok(config.with_no_client_auth()) };
    let key = PrivateKeyDer::from_pem_file(key).with_context(|| format!("cannot read a key from {}", key.display()))?;
    Ok(config.with_client_auth_cert(certificates(certificate)?, key)?)
}

fn certificates(path: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let all = all.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(!all.is_empty(), "{} has no certificate in PEM", path.display());
    Ok(all)
}
