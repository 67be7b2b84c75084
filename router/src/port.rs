//! The ports on which the router takes calls.

pub const PUBLIC_PORT: u16 = 8888;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Port {
    /// Serves the routes of HTTPTriggers.
    Public,
    /// Serves every function by name, to callers that sign their requests.
    Internal,
    /// Serves functions by name, to the functions that they list in `allowCallers`.
    Private,
}
