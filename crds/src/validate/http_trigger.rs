use std::collections::BTreeMap;
use std::time::Duration;

use super::names::{is_dns_name, is_host, is_key, is_token};
use super::{Problem, Report, Validate};
use crate::routes::{Methods, Route};
use crate::{CorsConfig, HttpTrigger, IngressConfig, RouteConfig};

impl Validate for HttpTrigger {
    fn validate(&self) -> Vec<Problem> {
        let (spec, mut report) = (&self.spec, Report::on(&self.metadata));
        report.function_reference(&spec.functionref, true);
        // Whether the namespace has a default host is for admission and the controller to say.
        report.problems.extend(Route::new(self, Some("default.host")).err());
        if !spec.method.is_empty() {
            report.route_method("spec.method", &spec.method);
        }
        for (index, method) in spec.methods.iter().enumerate() {
            report.route_method(&format!("spec.methods[{index}]"), method);
        }
        if !spec.host.is_empty() && !is_host(&spec.host) {
            report.add("spec.host", format!("{:?} is not a host; write a DNS name, with or without a port", spec.host));
        }
        report.one_of("spec.invocationMode", &spec.invocation_mode, &["async"]);
        match &spec.route_config {
            Some(config) => report.route_config(config),
            None if spec.createingress => report.ingress_config(&spec.ingressconfig),
            None => {}
        }
        if spec.createingress || spec.route_config.is_some() {
            report.own_name();
        }
        if let Some(cors) = &spec.cors_config {
            report.cors(cors);
        }
        if let Some(auth) = &spec.auth {
            report.auth(auth);
        }
        if let Some(limit) = &spec.rate_limit {
            report.rate_limit(limit, spec.auth.is_some());
        }
        report.problems
    }

    fn unsupported(&self) -> Vec<Problem> {
        Vec::new()
    }
}

impl Report<'_> {
    pub(super) fn method(&mut self, field: &str, method: &str) {
        if Methods::named(method).is_empty() {
            self.add(field, format!("{method:?} is not a method; write one of {}", Methods::ALL));
        }
    }

    fn route_method(&mut self, field: &str, method: &str) {
        if Methods::listed(method).is_empty() {
            self.add(field, format!("{method:?} is not a method; write one of {}, or ANY", Methods::ALL));
        }
    }

    fn ingress_config(&mut self, config: &IngressConfig) {
        self.optional_object_name("spec.ingressconfig.ingressClassName", &config.ingress_class_name);
        self.published_path("spec.ingressconfig.path", &config.path);
        self.published_host("spec.ingressconfig.host", &config.host);
        self.optional_object_name("spec.ingressconfig.tls", &config.tls);
        self.annotations("spec.ingressconfig.annotations", &config.annotations);
    }

    fn route_config(&mut self, config: &RouteConfig) {
        self.published_path("spec.routeConfig.path", &config.path);
        for (index, host) in config.hostnames.iter().enumerate() {
            self.published_host(&format!("spec.routeConfig.hostnames[{index}]"), host);
        }
        self.optional_object_name("spec.routeConfig.ingressClassName", &config.ingress_class_name);
        self.optional_object_name("spec.routeConfig.tls", &config.tls);
        self.annotations("spec.routeConfig.annotations", &config.annotations);
        match config.provider.as_str() {
            "ingress" => {}
            "gateway" => self.gateway(config),
            other => self.add("spec.routeConfig.provider", format!("{other:?} is not known; write ingress or gateway")),
        }
    }

    fn gateway(&mut self, config: &RouteConfig) {
        if !config.tls.is_empty() {
            self.add("spec.routeConfig.tls", "a Gateway's listener holds its certificate; remove the field");
        }
        if config.gateway.parent_refs.is_empty() {
            self.add("spec.routeConfig.gateway.parentRefs", "it is empty; name at least one Gateway");
        }
        for (index, parent) in config.gateway.parent_refs.iter().enumerate() {
            let field = format!("spec.routeConfig.gateway.parentRefs[{index}]");
            self.object_name(&format!("{field}.name"), &parent.name);
            self.optional_object_name(&format!("{field}.namespace"), &parent.namespace);
            self.optional_object_name(&format!("{field}.sectionName"), &parent.section_name);
            self.within(&format!("{field}.port"), parent.port, 0..=65535);
        }
    }

    fn published_path(&mut self, field: &str, path: &str) {
        if !path.is_empty() && !path.starts_with('/') || path.contains(char::is_control) {
            self.add(field, format!("{path:?} is not a path; start it with a slash, and keep it on one line"));
        }
    }

    fn published_host(&mut self, field: &str, host: &str) {
        if !["", "*"].contains(&host) && !is_dns_name(host.strip_prefix("*.").unwrap_or(host)) {
            self.add(field, format!("{host:?} is not a host; write a DNS name in lower case, *.DOMAIN, or * for any"));
        }
    }

    fn annotations(&mut self, field: &str, annotations: &BTreeMap<String, String>) {
        for key in annotations.keys().filter(|key| !is_key(&key.to_ascii_lowercase())) {
            self.add(field, format!("{key:?} is not an annotation's key; write NAME or DOMAIN/NAME"));
        }
    }

    fn cors(&mut self, cors: &CorsConfig) {
        for (index, origin) in cors.allow_origins.iter().enumerate() {
            let field = format!("spec.corsConfig.allowOrigins[{index}]");
            if origin == "*" && cors.allow_credentials {
                self.add(field, "browsers refuse * with allowCredentials; list the origins");
            } else if origin != "*" && !is_origin(origin) {
                self.add(field, format!("{origin:?} is not an origin; write * or scheme://host[:port], with no path"));
            }
        }
        let lists = [
            ("allowMethods", &cors.allow_methods),
            ("allowHeaders", &cors.allow_headers),
            ("exposeHeaders", &cors.expose_headers),
        ];
        for (list, names) in lists {
            for (index, name) in names.iter().enumerate().filter(|(_, name)| !is_token(name)) {
                self.add(
                    format!("spec.corsConfig.{list}[{index}]"),
                    format!("{name:?} is not a single name; write one per entry"),
                );
            }
        }
        if !cors.max_age.is_empty() {
            self.duration_of_at_least("spec.corsConfig.maxAge", &cors.max_age, Duration::ZERO);
        }
    }
}

fn is_origin(origin: &str) -> bool {
    let is_bracketed =
        |host: &str| host.starts_with('[') && host.chars().all(|c| c.is_ascii_hexdigit() || "[]:".contains(c));
    origin.split_once("://").is_some_and(|(scheme, host)| is_token(scheme) && (is_host(host) || is_bracketed(host)))
}
