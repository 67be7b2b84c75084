//! Lets in only the console's own page, and only with a token from a link.

use std::cell::RefCell;
use std::net::IpAddr;

use anyhow::Result;
use http::StatusCode;
use http::request::Parts;
use http::uri::Authority;
use uuid::Uuid;

use crate::cluster::refused_with;
use crate::serve::exchange::refuse;
use crate::serve::guard::{Token, header};

pub struct Access {
    key: String,
    token: Token,
    one_time: RefCell<Option<Token>>,
}

fn random() -> String {
    Uuid::new_v4().simple().to_string()
}

impl Access {
    pub fn new() -> Result<Self> {
        let key = random();
        Ok(Self { token: Token::new(&key)?, key, one_time: RefCell::default() })
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    /// For the link that a browser is started with, since other users of the machine can read a program's arguments.
    pub fn one_time_token(&self) -> Result<String> {
        let token = random();
        self.one_time.replace(Some(Token::new(&token)?));
        Ok(token)
    }

    /// Gives the key to a request that has either token.
    pub fn sign_in(&self, request: &Parts) -> Result<&str> {
        expect_own_page(request)?;
        if self.one_time.borrow_mut().take_if(|token| token.admit(request).is_ok()).is_none() {
            self.admit(request)?;
        }
        Ok(&self.key)
    }

    pub fn admit(&self, request: &Parts) -> Result<()> {
        expect_own_page(request)?;
        self.token.admit(request)
    }
}

/// The page takes a 401 to be about its own token, so the cluster's must not look like one.
pub fn of_cluster(error: anyhow::Error) -> anyhow::Error {
    let advice = "the cluster no longer accepts the kubeconfig's credentials; log in, and run 'fissile console' again";
    if refused_with(&error, StatusCode::UNAUTHORIZED) { refuse(StatusCode::BAD_GATEWAY, advice) } else { error }
}

/// Any other name may be that of a site which has pointed its DNS here. The port is free, for `ssh -L`.
pub fn expect_loopback_host(request: &Parts) -> Result<()> {
    let is_loopback = |host: &str| {
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
    };
    match header(request, "host").and_then(|host| host.parse::<Authority>().ok()) {
        Some(authority) if is_loopback(authority.host()) => Ok(()),
        _ => Err(refuse(StatusCode::FORBIDDEN, "the console answers only as localhost, or at a loopback address")),
    }
}

fn expect_own_page(request: &Parts) -> Result<()> {
    let is_own = |origin: &str| origin.strip_prefix("http://").is_some_and(|it| Some(it) == header(request, "host"));
    let is_same_origin = header(request, "sec-fetch-site").is_none_or(|site| ["same-origin", "none"].contains(&site));
    if is_same_origin && header(request, "origin").is_none_or(is_own) {
        return Ok(());
    }
    Err(refuse(StatusCode::FORBIDDEN, "requests from other web pages are refused"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::serve::exchange::status_of;

    fn request(token: &str, headers: &[(&str, &str)]) -> Parts {
        let request = http::Request::builder().header("authorization", format!("Bearer {token}"));
        headers.iter().fold(request, |it, (name, value)| it.header(*name, *value)).body(()).unwrap().into_parts().0
    }

    #[test]
    fn only_loopback_names_are_answered() {
        let is_answered = |host| expect_loopback_host(&request("", &[("host", host)])).is_ok();
        assert!(["localhost:9000", "127.0.0.1:8890", "[::1]:8890"].into_iter().all(is_answered));
        assert!(!["shop.example:8890", "127.0.0.1.shop.example", "0.0.0.0:8890", ""].into_iter().any(is_answered));
        assert!(expect_loopback_host(&request("", &[])).is_err());
    }

    #[test]
    fn another_page_is_refused_even_with_the_key() {
        let access = Access::new().unwrap();
        let status = |token: &str, header| {
            let verdict = access.admit(&request(token, &[("host", "127.0.0.1:8890"), header]));
            verdict.map_or_else(|error| status_of(&error).as_u16(), |()| 200)
        };
        assert_eq!(status(access.key(), ("origin", "http://127.0.0.1:8890")), 200);
        assert_eq!(status("0123456789abcdef", ("origin", "http://127.0.0.1:8890")), 401);
        for other in [("origin", "http://127.0.0.1:3000"), ("origin", "null"), ("sec-fetch-site", "same-site")] {
            assert_eq!(status(access.key(), other), 403, "{other:?}");
        }
    }

    #[test]
    fn the_token_in_a_browsers_arguments_is_good_for_one_sign_in() {
        let access = Access::new().unwrap();
        let first = request(&access.one_time_token().unwrap(), &[]);
        assert!(access.admit(&first).is_err());
        assert!(access.sign_in(&request("0123456789abcdef", &[])).is_err());
        assert_eq!(access.sign_in(&first).unwrap(), access.key());
        assert!(access.sign_in(&first).is_err());
        assert!(access.sign_in(&request(access.key(), &[])).is_ok());
    }
}
