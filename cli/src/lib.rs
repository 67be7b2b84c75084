//! Fission's command line and its 2017 REST API, over the Kubernetes API.
//!
//! [`args`] is the command tree of the program `fissile`. Another front end can build on the rest, as `serve` and `console` do:
//! a [`session`] opens a [`cluster`], through which objects of each [`kind`] are read and written.
//!
//! Each group of modules below uses only itself and those above it.

// Text that is read or printed.
#[macro_use]
pub mod output;

mod flag_values;
mod help;
pub mod json;
mod text;
mod yaml;

// Objects and code, with no cluster.
pub mod code;
pub mod finishing;
pub mod kind;
mod metadata;
pub mod object;
mod references;
pub mod resource;
mod table;

// The cluster.
pub mod cluster;
pub mod gateway;
pub mod logs;
pub mod rollout;
mod runtime;
pub mod session;
mod verbs;
pub mod versions;

// Commands.
mod commands;
pub mod spec;

// Larger tools, and the tree of all commands. The console runs commands by their words, so it uses that tree too.
pub mod args;
mod console;
#[cfg(unix)]
mod dev;
mod serve;
mod support;
mod takeover;
