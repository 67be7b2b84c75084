//! Fission's command line and its 2017 REST API, over the Kubernetes API.
//!
//! [`args`] is the command tree of the program `fissile`. Another front end can build on the rest, as `serve` and `console` do:
//! a [`session`] opens a [`cluster`], through which objects of each [`kind`] are read and written.

#[macro_use]
pub mod output;

pub mod args;
pub mod cluster;
pub mod code;
mod commands;
mod console;
#[cfg(unix)]
mod dev;
pub mod json;
pub mod kind;
pub mod logs;
mod metadata;
pub mod object;
mod references;
pub mod resource;
mod runtime;
mod serve;
pub mod session;
pub mod spec;
mod support;
mod table;
mod takeover;
