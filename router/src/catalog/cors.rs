//! A trigger's `corsConfig`, with its header values made once.

use std::sync::Arc;

use fissile_crds::{CorsConfig, duration, routes::Methods};
use http::{
    HeaderMap, HeaderValue,
    header::{
        ACCESS_CONTROL_ALLOW_CREDENTIALS, ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS,
        ACCESS_CONTROL_ALLOW_ORIGIN, ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE,
        ACCESS_CONTROL_REQUEST_HEADERS, VARY,
    },
};

#[derive(Clone)]
pub struct Cors(Arc<Values>);

struct Values {
    origins: Vec<String>,
    credentials: bool,
    methods: Option<HeaderValue>,
    headers: Option<HeaderValue>,
    exposed: Option<HeaderValue>,
    max_age: Option<HeaderValue>,
}

impl Cors {
    pub fn new(config: &CorsConfig, route_methods: Methods) -> Self {
        let list = |names: &[String]| HeaderValue::try_from(names.join(", ")).ok().filter(|list| !list.is_empty());
        let route_methods: Vec<_> = route_methods.iter().map(str::to_owned).collect();
        Self(Arc::new(Values {
            origins: config.allow_origins.clone(),
            credentials: config.allow_credentials,
            methods: list(&config.allow_methods).or_else(|| list(&route_methods)),
            headers: list(&config.allow_headers),
            exposed: list(&config.expose_headers),
            max_age: duration::parse(&config.max_age).ok().map(|age| age.as_secs().into()),
        }))
    }

    /// The headers of the response to a preflight request. `None` if the origin is not allowed.
    pub fn preflight(&self, origin: &HeaderValue, request: &HeaderMap) -> Option<HeaderMap> {
        let mut headers = HeaderMap::new();
        if !self.allow(origin.clone(), &mut headers) {
            return None;
        }
        // A browser takes `*` for a name when credentials are sent, and never lets it cover Authorization.
        let allowed = match &self.0.headers {
            Some(any) if any == "*" => request.get(ACCESS_CONTROL_REQUEST_HEADERS),
            listed => listed.as_ref(),
        };
        let fields = [
            (ACCESS_CONTROL_ALLOW_METHODS, self.0.methods.as_ref()),
            (ACCESS_CONTROL_ALLOW_HEADERS, allowed),
            (ACCESS_CONTROL_MAX_AGE, self.0.max_age.as_ref()),
        ];
        headers.extend(fields.into_iter().filter_map(|(name, value)| Some((name, value?.clone()))));
        headers.insert(VARY, HeaderValue::from_static("Access-Control-Request-Method, Access-Control-Request-Headers"));
        Some(headers)
    }

    /// Replaces whatever the function itself said about CORS.
    pub fn decorate(&self, origin: Option<HeaderValue>, headers: &mut HeaderMap) {
        headers.remove(ACCESS_CONTROL_ALLOW_ORIGIN);
        headers.remove(ACCESS_CONTROL_ALLOW_CREDENTIALS);
        if origin.is_some_and(|origin| self.allow(origin, headers)) {
            headers.extend(self.0.exposed.clone().map(|exposed| (ACCESS_CONTROL_EXPOSE_HEADERS, exposed)));
        }
    }

    fn allow(&self, origin: HeaderValue, headers: &mut HeaderMap) -> bool {
        let mut origins = self.0.origins.iter();
        match origins.find(|allowed| *allowed == "*" || allowed.as_bytes().eq_ignore_ascii_case(origin.as_bytes())) {
            None => return false,
            Some(any) if any == "*" => headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*")),
            Some(_) => headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin),
        };
        if self.0.credentials {
            headers.insert(ACCESS_CONTROL_ALLOW_CREDENTIALS, HeaderValue::from_static("true"));
        }
        true
    }
}
