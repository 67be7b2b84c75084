//! Headers that the router shares with its own callers: event delivery and the command line.

use http::HeaderName;

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-fission-request-id");
/// Marks an answer as the platform's own, and names the part that failed.
pub const COMPONENT: HeaderName = HeaderName::from_static("x-fission-component");
/// On a 404 of the internal port: the router knows no such function.
pub const ROUTE_MISS: HeaderName = HeaderName::from_static("x-fission-route-miss");
/// On a failure: no byte of the call reached a runtime, so sending it again repeats nothing.
pub const UNDELIVERED: HeaderName = HeaderName::from_static("x-fissile-undelivered");
/// The `reason` of a 502 whose pod stopped answering in mid-call, as when its node is lost. The function is not
/// at fault, and may or may not have run.
pub const REASON_POD_LOST: &str = "pod_lost";
/// The `reason` of a 502 whose runtime closed the connection, or sent something that is not HTTP.
pub const REASON_FUNCTION_ERROR: &str = "function_error";
/// On a request to the internal port: answer 204 once the function has a pod, and do not call it.
pub const LOAD_ONLY: HeaderName = HeaderName::from_static("x-fissile-load-only");
/// On a request to the internal port: the `namespace/name` that is meant, since a path can spell two functions.
pub const FUNCTION: HeaderName = HeaderName::from_static("x-fissile-function");
/// On a request to the internal port: the trigger that it comes from, as `Kind/name`, for the history of calls.
pub const TRIGGER: HeaderName = HeaderName::from_static("x-fissile-trigger");
/// `async` asks for the call to be stored and run later.
pub const INVOKE_MODE: HeaderName = HeaderName::from_static("x-fission-invoke-mode");
pub const DELAY: HeaderName = HeaderName::from_static("x-fission-delay");
pub const DEDUP_KEY: HeaderName = HeaderName::from_static("x-fission-dedup-key");
/// On the 202 of an asynchronous call, and on each attempt at it.
pub const INVOCATION_ID: HeaderName = HeaderName::from_static("x-fission-invocation-id");
pub const INVOCATION_ATTEMPT: HeaderName = HeaderName::from_static("x-fission-invocation-attempt");
pub const INVOCATION_DEPTH: HeaderName = HeaderName::from_static("x-fission-invocation-depth");
/// On such an attempt: the URL that its caller asked for, and the part of it that the route cut off.
pub const ORIGINAL_URL: HeaderName = HeaderName::from_static("x-fissile-original-url");
pub const ORIGINAL_PREFIX: HeaderName = HeaderName::from_static("x-fissile-original-prefix");
/// What a router has found out about a caller. Only an attempt at a stored call may bring these with it.
pub const IDENTITY: [&str; 4] = ["x-fissile-caller", "x-fissile-key-name", "x-fissile-subject", "x-fissile-claims"];
pub const AUTH_TIMESTAMP: HeaderName = HeaderName::from_static("x-fission-auth-timestamp");
pub const AUTH_SIGNATURE: HeaderName = HeaderName::from_static("x-fission-auth-signature");

/// The path of a function on the internal port.
pub fn function_path(namespace: &str, name: &str) -> String {
    match namespace {
        "default" => format!("/fission-function/{name}"),
        _ => format!("/fission-function/{namespace}/{name}"),
    }
}
