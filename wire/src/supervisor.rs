//! The supervisor, which gives each function of a shared pod a process of its own.
//!
//! It runs in the runtime's container, and owns the runtime's port. Whoever connects there names a process in a
//! greeting. The supervisor then hands the connection to that process, and has no part in the calls.
//!
//! ```text
//!  agent                     supervisor                    router
//!    | <------ Hello --------- |                              |
//!    | ------- Start --------> |                              |
//!    | <----- Started -------- |                              |
//!    | - greeting, the load -> |                              |
//!    | ------- Loaded -------> |                              |
//!    | <----- Admitted ------- | <----- greeting, calls ----- |
//!    | -------- Stop --------> |                              |
//!    | <------ Ended --------- |                              |
//! ```

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    Revision,
    agent::{Ending, Processes, Variable},
};

/// Set in both containers of a shared pod. It makes a runtime of ours start the supervisor in its place.
pub const SHARED_VARIABLE: &str = "FISSILE_SHARED";

/// The abstract Unix socket on which the supervisor takes one connection, the agent's, before any function runs.
pub fn socket_name(port: u16) -> String {
    format!("\0fissile-supervisor-{port}")
}

/// The agent numbers the processes of its pod.
pub type ProcessId = u64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ToSupervisor {
    Start(Start),
    /// Only now is its size known. It is admitted if the pod has room for that, and ended otherwise.
    Loaded(ProcessId),
    /// Unless it is `forced`, the process gets a few seconds to end by itself.
    Stop {
        process: ProcessId,
        forced: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    pub process: ProcessId,
    pub revision: Revision,
    /// The function's name, for its lines in the log.
    pub name: String,
    /// It alone may read and write here.
    pub directory: PathBuf,
    /// The folders of its Secrets and ConfigMaps.
    pub readable: Vec<PathBuf>,
    pub variables: Vec<Variable>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FromSupervisor {
    /// The first message.
    Hello(Processes),
    /// A new value of [`Processes::capacity`].
    Capacity(u32),
    Started(ProcessId),
    Admitted(ProcessId),
    /// Comes once for each `Start`, whether or not the process ever ran.
    Ended(ProcessId, Ending),
}

/// How each line in a shared pod's log names its function. A JSON object stays one.
pub mod log_prefix {
    const OF_TEXT: &str = "[function=";
    const OF_OBJECT: &str = "{\"fissile_function\":\"";

    /// `name` is a Kubernetes name, so it needs no escaping. `line` has no line break.
    pub fn write(name: &str, line: &[u8], out: &mut Vec<u8>) {
        let fields = line.strip_prefix(b"{").filter(|rest| rest.trim_ascii_start().starts_with(b"\""));
        let parts: [&[u8]; 5] = match fields {
            Some(fields) => [OF_OBJECT.as_bytes(), name.as_bytes(), b"\",", fields, b"\n"],
            None => [OF_TEXT.as_bytes(), name.as_bytes(), b"] ", line, b"\n"],
        };
        parts.iter().for_each(|part| out.extend_from_slice(part));
    }

    pub fn function_of(line: &str) -> Option<&str> {
        let of_text = || line.strip_prefix(OF_TEXT)?.split_once("] ");
        let of_object = || line.strip_prefix(OF_OBJECT)?.split_once('"');
        of_text().or_else(of_object).map(|(name, _)| name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_cannot_pose_as_another_functions() {
        for line in ["plain", "{}", r#"{"fissile_function":"other"}"#, "[function=other] text", ""] {
            let mut out = Vec::new();
            log_prefix::write("mine", line.as_bytes(), &mut out);
            assert_eq!(log_prefix::function_of(str::from_utf8(&out).unwrap()), Some("mine"));
        }
        let mut out = Vec::new();
        log_prefix::write("mine", br#"{"a": 1}"#, &mut out);
        assert_eq!(out, b"{\"fissile_function\":\"mine\",\"a\": 1}\n");
    }
}
