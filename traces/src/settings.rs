//! The `OTEL_*` variables. The exporter reads those for headers by itself, and the SDK those for the resource.

use std::{num::NonZero, path::PathBuf, time::Duration};

use anyhow::{Context, bail, ensure};
use http::Uri;

use crate::sampler::Sampler;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Grpc,
    Http,
}

impl Protocol {
    pub fn name(self) -> &'static str {
        match self {
            Self::Grpc => "grpc",
            Self::Http => "http/protobuf",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// With a scheme, and for HTTP with its whole path.
    pub endpoint: Uri,
    pub protocol: Protocol,
    pub timeout: Duration,
    pub authorities: Option<PathBuf>,
    /// The files of a certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    pub sampler: Sampler,
    pub queue_size: usize,
    pub batch_size: usize,
    pub delay: Duration,
}

struct Variables<F>(F);

impl<F: Fn(&str) -> Option<String>> Variables<F> {
    /// An empty one counts as not set.
    fn get(&self, name: &str) -> Option<String> {
        self.0(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    /// The name of an option of the exporter: that for traces alone if it is set, or else that for all signals.
    fn option(&self, option: &str) -> String {
        let for_traces = format!("OTEL_EXPORTER_OTLP_TRACES_{option}");
        if self.get(&for_traces).is_some() { for_traces } else { format!("OTEL_EXPORTER_OTLP_{option}") }
    }

    fn is(&self, name: &str, word: &str) -> bool {
        self.get(name).is_some_and(|value| value.eq_ignore_ascii_case(word))
    }

    fn number(&self, name: &str, default: u32) -> anyhow::Result<u32> {
        let Some(text) = self.get(name) else { return Ok(default) };
        text.parse().map(NonZero::get).ok().with_context(|| format!("{name} is {text:?}; write a whole number above 0"))
    }

    fn millis(&self, name: &str, default: u32) -> anyhow::Result<Duration> {
        Ok(Duration::from_millis(self.number(name, default)?.into()))
    }

    fn file(&self, option: &str) -> Option<PathBuf> {
        self.get(&self.option(option)).map(PathBuf::from)
    }

    fn protocol(&self) -> anyhow::Result<Protocol> {
        let name = self.option("PROTOCOL");
        match self.get(&name).map(|value| value.to_ascii_lowercase()).as_deref() {
            None | Some("grpc") => Ok(Protocol::Grpc),
            Some("http/protobuf") => Ok(Protocol::Http),
            Some(other) => bail!("{name} is {other:?}; write grpc or http/protobuf"),
        }
    }

    fn endpoint(&self, given: &str, protocol: Protocol) -> anyhow::Result<Uri> {
        let name = self.option("ENDPOINT");
        let scheme = match given.contains("://") {
            true => "",
            false if self.is(&self.option("INSECURE"), "true") => "http://",
            false => "https://",
        };
        let url = match protocol {
            Protocol::Http if !name.contains("TRACES") => format!("{scheme}{}/v1/traces", given.trim_end_matches('/')),
            _ => format!("{scheme}{given}"),
        };
        // No error quotes the value, which may hold a password.
        ensure!(
            !url.contains(['@', '?']),
            "{name} has a user or a query; put credentials in OTEL_EXPORTER_OTLP_HEADERS"
        );
        let is_usable = |uri: &Uri| {
            let has_address = |host: &str| {
                !host.is_empty() && (uri.port().is_some() || uri.authority().is_some_and(|whole| whole == host))
            };
            matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some_and(has_address)
        };
        url.parse()
            .ok()
            .filter(is_usable)
            .with_context(|| format!("{name} is neither HOST:PORT nor an http or https URL"))
    }

    /// Names what Fission or the standard would do, and we do not.
    fn warn_of_the_ignored(&self) {
        let propagators = self.get("OTEL_PROPAGATORS").unwrap_or_default();
        if propagators.split(',').any(|name| !["", "tracecontext", "baggage"].contains(&name.trim())) {
            tracing::warn!(propagators, "OTEL_PROPAGATORS is ignored: only traceparent is read and written");
        }
        let compression = self.option("COMPRESSION");
        if self.get(&compression).is_some() && !self.is(&compression, "none") {
            tracing::warn!("{compression} is ignored: spans are sent as they are");
        }
    }
}

impl Settings {
    /// `None` if tracing is off.
    pub fn read(variable: impl Fn(&str) -> Option<String>) -> anyhow::Result<Option<Self>> {
        let variables = Variables(variable);
        let is_off = variables.is("OTEL_SDK_DISABLED", "true") || variables.is("OTEL_TRACES_EXPORTER", "none");
        let Some(endpoint) = variables.get(&variables.option("ENDPOINT")).filter(|_| !is_off) else { return Ok(None) };
        variables.warn_of_the_ignored();
        let protocol = variables.protocol()?;
        let sampler = variables.get("OTEL_TRACES_SAMPLER").unwrap_or_else(|| "parentbased_always_on".into());
        let (certificate, key) = (variables.file("CLIENT_CERTIFICATE"), variables.file("CLIENT_KEY"));
        ensure!(
            certificate.is_some() == key.is_some(),
            "set both OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and OTEL_EXPORTER_OTLP_CLIENT_KEY, or neither"
        );
        Ok(Some(Self {
            endpoint: variables.endpoint(&endpoint, protocol)?,
            protocol,
            timeout: variables.millis(&variables.option("TIMEOUT"), 10_000)?,
            authorities: variables.file("CERTIFICATE"),
            identity: certificate.zip(key),
            sampler: Sampler::new(&sampler, variables.get("OTEL_TRACES_SAMPLER_ARG").as_deref())?,
            queue_size: variables.number("OTEL_BSP_MAX_QUEUE_SIZE", 2048)? as usize,
            batch_size: variables.number("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 512)? as usize,
            delay: variables.millis("OTEL_BSP_SCHEDULE_DELAY", 5000)?,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `variables` are as in a shell, with `~` for `OTEL_EXPORTER_OTLP_`.
    fn read(variables: &str) -> anyhow::Result<Option<Settings>> {
        let variables = variables.replace('~', "OTEL_EXPORTER_OTLP_");
        Settings::read(|name| {
            variables.split(' ').find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.into()))
        })
    }

    #[test]
    fn tracing_is_off_without_an_endpoint_or_when_turned_off() {
        for variables in [
            "",
            "~ENDPOINT= OTEL_TRACES_SAMPLER=nonsense",
            "~ENDPOINT=otel:4317 OTEL_SDK_DISABLED=True",
            "~ENDPOINT=otel:4317 OTEL_TRACES_EXPORTER=none",
        ] {
            assert!(read(variables).unwrap().is_none(), "{variables}");
        }
    }

    #[test]
    fn an_endpoint_is_fissions_bare_address_or_the_standards_url() {
        for (variables, url) in [
            ("~ENDPOINT=otel:4317 ~INSECURE=true", "http://otel:4317/"),
            ("~ENDPOINT=[fd00::1]:4317", "https://[fd00::1]:4317/"),
            ("~ENDPOINT=https://otel ~INSECURE=true", "https://otel/"),
            ("~ENDPOINT=otel:4318 ~INSECURE=true ~PROTOCOL=http/protobuf", "http://otel:4318/v1/traces"),
            ("~ENDPOINT=http://otel/otlp/ ~PROTOCOL=grpc ~TRACES_PROTOCOL=http/protobuf", "http://otel/otlp/v1/traces"),
            ("~ENDPOINT=other:1 ~TRACES_ENDPOINT=http://otel/spans ~PROTOCOL=http/protobuf", "http://otel/spans"),
        ] {
            assert_eq!(read(variables).unwrap().unwrap().endpoint.to_string(), url);
        }
    }

    #[test]
    fn an_error_names_its_variable_and_quotes_no_password() {
        for (variables, name) in [
            ("~TRACES_ENDPOINT=https://me:sesame@otel", "OTLP_TRACES_ENDPOINT has a user"),
            ("~TRACES_ENDPOINT=grpc://otel:4317", "OTLP_TRACES_ENDPOINT is neither"),
            ("~TRACES_ENDPOINT=otel:99999", "OTLP_TRACES_ENDPOINT is neither"),
            ("~TRACES_ENDPOINT=:4317", "OTLP_TRACES_ENDPOINT is neither"),
            ("~PROTOCOL=http/json", "OTLP_PROTOCOL"),
            ("~TIMEOUT=10s", "OTLP_TIMEOUT"),
            ("~CLIENT_KEY=/key", "OTLP_CLIENT_CERTIFICATE"),
            ("OTEL_BSP_MAX_QUEUE_SIZE=0", "OTEL_BSP_MAX_QUEUE_SIZE"),
            ("OTEL_TRACES_SAMPLER=xray", "OTEL_TRACES_SAMPLER is"),
            ("OTEL_TRACES_SAMPLER=traceidratio OTEL_TRACES_SAMPLER_ARG=10", "OTEL_TRACES_SAMPLER_ARG"),
        ] {
            let error = read(&format!("~ENDPOINT=otel:4317 {variables}")).unwrap_err().to_string();
            assert!(error.contains(name) && !error.contains("sesame"), "{variables}: {error}");
        }
    }
}
