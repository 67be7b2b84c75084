//! The line that opens a connection to a function's process in a shared pod. [`supervisor`](crate::supervisor) shows
//! where it comes in.

use std::{fmt, io, sync::Arc};

use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::Revision;

/// The supervisor's answer to a greeting, once the process has the connection.
pub const WELCOME: u8 = b'+';
pub const GREETING_START: &str = "FISSILE ";
pub const GREETING_LENGTH: usize = GREETING_START.len() + 32 + " ".len() + 16 + "\n".len();

/// Opens a pod's processes to routers and its agent. No function ever sees it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Password(Arc<str>);

impl Password {
    pub fn random() -> Self {
        Self(uuid::Uuid::new_v4().simple().to_string().into())
    }

    /// Asks for the process of a revision. After an error, no function has seen the connection.
    pub async fn greet(&self, socket: &mut TcpStream, revision: Revision) -> io::Result<()> {
        socket.write_all(format!("{GREETING_START}{} {revision}\n", self.0).as_bytes()).await?;
        match socket.read_u8().await {
            Ok(WELCOME) => Ok(()),
            _ => Err(io::Error::new(io::ErrorKind::ConnectionRefused, "the function's process does not run")),
        }
    }

    /// The revision that a greeting asks for, if it has this password.
    pub fn check(&self, greeting: &[u8]) -> Option<Revision> {
        let (given, revision) = str::from_utf8(greeting).ok()?.strip_prefix(GREETING_START)?.split_once(' ')?;
        aws_lc_rs::constant_time::verify_slices_are_equal(given.as_bytes(), self.0.as_bytes()).ok()?;
        revision.strip_suffix('\n')?.parse().ok()
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<password>")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_pods_own_password_names_a_process() {
        let (password, other) = (Password::random(), Password::random());
        let greeting = format!("{GREETING_START}{} {}\n", password.0, Revision(7));
        assert_eq!(greeting.len(), GREETING_LENGTH);
        assert_eq!(password.check(greeting.as_bytes()), Some(Revision(7)));
        assert_eq!(other.check(greeting.as_bytes()), None);
        assert_eq!(password.check(b"FISSILE  0000000000000007\n"), None);
    }
}
