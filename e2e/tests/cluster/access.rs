//! Who may call: private calls, credentials and limits on routes, and a function's own account.

mod accounts;
mod private_calls;
mod routes;

use fissile_e2e::{Request, Response, eventually};

/// Answers with its path and its headers, whose names are in lower case.
const ECHO: &str = "from flask import request\n\
    def main(): return {'path': request.full_path} | {name.lower(): value for name, value in request.headers}";

#[track_caller]
fn wait_status(request: &Request, status: u16) -> Response {
    eventually(&format!("status {status}"), || match request.try_send()? {
        response if response.status == status => Ok(response),
        response => Err(response.summary()),
    })
}
