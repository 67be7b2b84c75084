//! Why a request is refused.

use fissile_wire::state::api::Problem;
use http::StatusCode;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    BadRequest(String),
    #[error("{0}")]
    Unauthorized(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    VersionConflict(String),
    #[error("the body is over the limit of {0} bytes")]
    TooLarge(usize),
    #[error("the value is over the keyspace's limit of {0} bytes; raise spec.state.maxValueBytes")]
    ValueTooLarge(i64),
    #[error("{0}")]
    TooManyKeys(String),
    #[error("{0}")]
    Quota(String),
    #[error("the state service holds too many large bodies; try again")]
    Busy,
    #[error("the state service's disk is full; enlarge its volume, or purge dead letters")]
    DiskFull,
    #[error("the state service cannot use its database: {0}")]
    Unavailable(String),
}

impl Error {
    pub fn bad_request(cause: impl ToString) -> Self {
        Self::BadRequest(cause.to_string())
    }

    /// The codes are Fission's, where it has one.
    pub fn status_and_code(&self) -> (StatusCode, &'static str) {
        match self {
            Self::BadRequest(_) => (StatusCode::BAD_REQUEST, "bad_request"),
            Self::Unauthorized(_) => (StatusCode::UNAUTHORIZED, "unauthorized"),
            Self::Forbidden(_) => (StatusCode::FORBIDDEN, "forbidden"),
            Self::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
            Self::Conflict(_) => (StatusCode::CONFLICT, "conflict"),
            Self::VersionConflict(_) => (StatusCode::PRECONDITION_FAILED, "version_conflict"),
            Self::TooLarge(_) | Self::ValueTooLarge(_) => (StatusCode::PAYLOAD_TOO_LARGE, "quota_value_bytes"),
            Self::TooManyKeys(_) => (StatusCode::TOO_MANY_REQUESTS, "quota_keys"),
            Self::Quota(_) => (StatusCode::TOO_MANY_REQUESTS, "quota"),
            Self::Busy => (StatusCode::SERVICE_UNAVAILABLE, Problem::BUSY),
            Self::DiskFull => (StatusCode::SERVICE_UNAVAILABLE, "disk_full"),
            Self::Unavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, "capability_unavailable"),
        }
    }
}

/// Any caller may see the result, so the database's own words, which can name hosts and users, go only to the log.
impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        const SQLITE_FULL: &str = "13";
        const POSTGRES_DISK_FULL: &str = "53100";
        tracing::warn!(%error, "a request to the database failed");
        let code = error.as_database_error().and_then(|error| error.code());
        match (&error, code.as_deref()) {
            (_, Some(SQLITE_FULL | POSTGRES_DISK_FULL)) => Self::DiskFull,
            (sqlx::Error::Io(error), _) => Self::Unavailable(format!("it cannot be reached ({})", error.kind())),
            (sqlx::Error::PoolTimedOut, _) => Self::Unavailable("it takes no connection".into()),
            _ => Self::Unavailable("it refused a request; the log of Deployment state says why".into()),
        }
    }
}
