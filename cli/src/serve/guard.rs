//! Decides who may use the server's rights.

use std::net::IpAddr;

use anyhow::{Result, ensure};
use fissile_wire::store::Sha256;
use http::header::{AUTHORIZATION, CONTENT_TYPE, HOST, ORIGIN};
use http::request::Parts;
use http::uri::Authority;
use http::{Method, StatusCode};

use super::refuse;

const MIN_TOKEN_LENGTH: usize = 16;

/// Digests are compared, so the time that it takes says nothing about the token.
pub struct Guard(Option<Sha256>);

impl Guard {
    pub fn new(token: Option<&str>) -> Result<Self> {
        let token = token.map(str::trim);
        let is_long_enough = token.is_none_or(|token| token.len() >= MIN_TOKEN_LENGTH);
        ensure!(is_long_enough, "the token must have at least {MIN_TOKEN_LENGTH} characters");
        Ok(Self(token.map(|token| Sha256::of(token.as_bytes()))))
    }

    pub fn admit(&self, request: &Parts) -> Result<()> {
        let header = |name: &str| request.headers.get(name).map(|value| value.to_str().unwrap_or_default());
        if header(ORIGIN.as_str()).is_some() || header("sec-fetch-site").is_some_and(|site| site != "none") {
            return Err(refuse(StatusCode::FORBIDDEN, "requests from web pages are refused"));
        }
        match &self.0 {
            Some(expected) => {
                let given = header(AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
                let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
                if given.is_none_or(|(_, token)| Sha256::of(token.trim().as_bytes()) != *expected) {
                    return Err(refuse(StatusCode::UNAUTHORIZED, "give the server's token as Authorization: Bearer"));
                }
            }
            // A page whose own name has been pointed at loopback sends no Origin with a GET.
            None if !header(HOST.as_str()).is_some_and(is_loopback) => {
                return Err(refuse(StatusCode::FORBIDDEN, "the Host header must be localhost or a loopback address"));
            }
            None => {}
        }
        // A form can send other types, and only a script that passed a preflight can send this one.
        let media_type = header(CONTENT_TYPE.as_str()).and_then(|value| value.split(';').next()).unwrap_or_default();
        if [Method::POST, Method::PUT].contains(&request.method)
            && !media_type.trim().eq_ignore_ascii_case("application/json")
        {
            return Err(refuse(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send Content-Type: application/json"));
        }
        Ok(())
    }
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::Refusal;

    fn status(token: Option<&str>, method: &str, headers: &[(&str, &str)]) -> u16 {
        let request =
            headers.iter().fold(http::Request::builder().method(method), |it, (name, value)| it.header(*name, *value));
        let verdict = Guard::new(token).unwrap().admit(&request.body(()).unwrap().into_parts().0);
        verdict.map_or_else(|error| error.downcast::<Refusal>().unwrap().status.as_u16(), |()| 200)
    }

    #[test]
    fn what_a_web_page_could_send_is_refused() {
        let local = ("host", "127.0.0.1:8888");
        for host in ["127.0.0.1:8888", "localhost", "[::1]:80"] {
            assert_eq!(status(None, "GET", &[("host", host)]), 200);
        }
        assert_eq!(status(None, "POST", &[local, ("content-type", "application/json; charset=utf-8")]), 200);
        assert_eq!(status(None, "POST", &[local, ("content-type", "text/plain")]), 415);
        assert_eq!(status(None, "POST", &[local]), 415);
        assert_eq!(status(None, "DELETE", &[local, ("origin", "null")]), 403);
        assert_eq!(status(None, "GET", &[local, ("sec-fetch-site", "cross-site")]), 403);
        assert_eq!(status(None, "GET", &[("host", "localhost.example:8888")]), 403);
        assert_eq!(status(None, "GET", &[]), 403);
    }

    #[test]
    fn a_token_is_demanded_once_it_is_set() {
        let (token, host) = (Some("0123456789abcdef\n"), ("host", "api.example"));
        assert_eq!(status(token, "GET", &[host, ("authorization", "Bearer 0123456789abcdef")]), 200);
        assert_eq!(status(token, "GET", &[host, ("authorization", "Bearer 0123456789abcdeg")]), 401);
        assert_eq!(status(token, "GET", &[("host", "localhost")]), 401);
        assert!(Guard::new(Some(" \n")).is_err());
    }
}
