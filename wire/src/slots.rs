//! The session between a router and an agent, in which the agent lends the right to run a call.
//!
//! A router sends a call to a runtime only on a slot that it holds. It keeps a slot until the agent
//! recalls it, so a lone router pays no message per call. When a session ends, its slots go back
//! to the agent, and the router must start no more calls on them. Every message names a revision,
//! so a session can be opened before the pod is loaded, and a shared pod needs only one.
//!
//! ```text
//!  router A                  agent (2 slots)               router B
//!     | ------- Want 2 ------> |                              |
//!     | <------ Lend 2 ------- |                              |
//!     |                        | <--------- Want 1 ---------- |
//!     | <--- Recall keep 1 --- |                              |
//!     | ------ Return 1 -----> | ---------- Lend 1 ---------> |
//!     | <------- Relax ------- |                              |
//! ```

use serde::{Deserialize, Serialize};

use crate::Revision;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ToLender {
    /// How many slots the router wants beyond those it has been lent. Replaces the previous wish;
    /// each [`ToBorrower::Lend`] counts it down, and 0 withdraws it.
    Want { revision: Revision, slots: u32 },
    /// How many calls run with no slot, having outlived the session that lent theirs. Replaces the
    /// previous count. They are waited for, and count against the pod's limit even beyond it.
    Orphans { revision: Revision, calls: u32 },
    /// Gives back slots on which no call runs.
    Return { revision: Revision, slots: u32 },
    /// Gives back the slot of a `once` pod after its call. An unused one goes back by `Return`.
    Spent { revision: Revision },
    /// The runtime let a call time out. The pod is retired, or the function's own process; the slot must still be returned.
    TimedOut { revision: Revision },
    /// The runtime refused a connection. The agent checks it, and closes its revisions if it is gone.
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ToBorrower {
    /// More slots. Each may start one waiting call at once, whatever recall is in force.
    Lend { revision: Revision, slots: u32 },
    /// Another router wants slots. Until `Relax`, return every idle slot at once, and a slot whose
    /// call ends if more than `keep` are held. A later `Recall` replaces this one. A slot that was
    /// lent only moments ago may first serve more waiting calls.
    Recall { revision: Revision, keep: u32 },
    /// Nobody else waits any more.
    Relax { revision: Revision },
    /// The pod does not serve this revision, or no longer does. Start no call, and return every
    /// slot as soon as it is idle. Wishes are forgotten. A pod whose runtime is restarted serves
    /// again later, and the operator then names it anew.
    Closed { revision: Revision },
}
