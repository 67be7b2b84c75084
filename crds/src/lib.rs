//! The resource types of fission.io/v1, their defaults and their validation. Nothing here does I/O.
//!
//! Fields keep Fission's spelling and its habit of writing "unset" as an empty string or a zero.
//! Read them through the accessors on each kind, which apply the defaults.

mod access;
mod alias;
mod canary;
pub mod conditions;
pub mod definitions;
pub mod duration;
mod encoding;
mod environment;
mod event_triggers;
mod function;
pub mod history;
mod http_trigger;
mod image;
mod invocation;
mod keyed_state;
mod kind;
pub mod labels;
mod package;
pub mod quantity;
pub mod reasons;
mod reference;
pub mod retention;
pub mod routes;
pub mod schedule;
pub mod takeover;
mod tenant;
pub mod ticket;
pub mod unserved;
mod validate;
mod version;

pub use access::*;
pub use alias::*;
pub use canary::*;
pub use conditions::Verdict;
pub use environment::*;
pub use event_triggers::*;
pub use function::*;
pub use http_trigger::*;
pub use image::{BadImage, ImageReference};
pub use invocation::*;
pub use keyed_state::*;
pub use kind::{Kind, Object};
pub use package::*;
pub use reference::*;
pub use tenant::*;
pub use validate::*;
pub use version::*;
