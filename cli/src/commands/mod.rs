//! One module for each group of commands, and what they share.

pub mod archive;
pub mod canary;
pub mod environment;
pub mod function;
pub mod httptrigger;
pub mod install;
pub mod mqtrigger;
pub mod package;
pub mod saving;
pub mod shared;
pub mod timetrigger;
pub mod watch;
