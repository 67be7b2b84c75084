//! One module for each group of commands, and what they share.

mod access_flags;
pub mod alias;
pub mod archive;
pub mod canary;
pub mod code_flags;
pub mod environment;
pub mod function;
pub mod httptrigger;
pub mod init;
pub mod install;
pub mod mqtrigger;
mod object_flags;
pub mod package;
mod pin;
pub mod saving;
pub mod tenant;
pub mod timetrigger;
pub mod topic;
pub mod watch;
