//! Decides who may use the server's rights.

use anyhow::{Result, ensure};
use fissile_wire::store::Sha256;
use http::header::{AUTHORIZATION, CONTENT_TYPE, ORIGIN};
use http::request::Parts;
use http::{Method, StatusCode};

use super::exchange::refuse;

const MIN_TOKEN_LENGTH: usize = 16;

/// An empty text if the header is there but unreadable.
pub fn header<'a>(request: &'a Parts, name: &str) -> Option<&'a str> {
    request.headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

pub fn refuse_web_pages(request: &Parts) -> Result<()> {
    if request.headers.contains_key(ORIGIN) || header(request, "sec-fetch-site").is_some_and(|site| site != "none") {
        return Err(refuse(StatusCode::FORBIDDEN, "requests from web pages are refused"));
    }
    Ok(())
}

/// Digests are compared, so the time that it takes says nothing about the token.
pub struct Token(Sha256);

impl Token {
    pub fn new(token: &str) -> Result<Self> {
        let token = token.trim();
        ensure!(token.len() >= MIN_TOKEN_LENGTH, "the token must have at least {MIN_TOKEN_LENGTH} characters");
        Ok(Self(Sha256::of(token.as_bytes())))
    }

    pub fn admit(&self, request: &Parts) -> Result<()> {
        let given = header(request, AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
        let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        if given.is_none_or(|(_, token)| Sha256::of(token.trim().as_bytes()) != self.0) {
            return Err(refuse(StatusCode::UNAUTHORIZED, "give the server's token as Authorization: Bearer"));
        }
        // A form can send other types, and only a script that passed a preflight can send this one.
        let media_type =
            header(request, CONTENT_TYPE.as_str()).and_then(|value| value.split(';').next()).unwrap_or_default();
        if [Method::POST, Method::PUT].contains(&request.method)
            && !media_type.trim().eq_ignore_ascii_case("application/json")
        {
            return Err(refuse(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send Content-Type: application/json"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::ApiError;

    const TOKEN: (&str, &str) = ("authorization", "Bearer 0123456789abcdef");

    fn status(method: &str, headers: &[(&str, &str)]) -> u16 {
        let request =
            headers.iter().fold(http::Request::builder().method(method), |it, (name, value)| it.header(*name, *value));
        let (request, token) = (request.body(()).unwrap().into_parts().0, Token::new("0123456789abcdef\n").unwrap());
        let verdict = refuse_web_pages(&request).and_then(|()| token.admit(&request));
        verdict.map_or_else(|error| error.downcast::<ApiError>().unwrap().status.as_u16(), |()| 200)
    }

    #[test]
    fn what_a_web_page_could_send_is_refused() {
        assert_eq!(status("POST", &[TOKEN, ("content-type", "application/json; charset=utf-8")]), 200);
        assert_eq!(status("POST", &[TOKEN, ("content-type", "text/plain")]), 415);
        assert_eq!(status("POST", &[TOKEN]), 415);
        assert_eq!(status("DELETE", &[TOKEN, ("origin", "null")]), 403);
        assert_eq!(status("GET", &[TOKEN, ("sec-fetch-site", "cross-site")]), 403);
    }

    #[test]
    fn the_token_is_demanded_even_on_loopback() {
        assert_eq!(status("GET", &[TOKEN, ("host", "api.example")]), 200);
        assert_eq!(status("GET", &[("authorization", "Bearer 0123456789abcdeg")]), 401);
        assert_eq!(status("GET", &[("host", "localhost")]), 401);
        assert!(Token::new(" \n").is_err());
    }
}
