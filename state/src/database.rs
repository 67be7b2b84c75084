//! Opens SQLite or PostgreSQL, and holds the little that differs between them.

pub mod statements;
mod volume;

use std::time::Duration;

use sqlx::{
    AnyConnection, AnyPool, ConnectOptions, Executor, SqlStr,
    any::{AnyConnectOptions, AnyPoolOptions},
    migrate::{MigrateError, Migration, MigrationType, Migrator},
    postgres::{PgListener, PgPoolOptions},
};

pub use self::volume::Volume;
use crate::{
    error::{Error, Result},
    settings::Settings,
};

/// The version of the format is the number of the last of these.
const MIGRATIONS: [(i64, &str, &str); 2] = [
    (1, "initial", include_str!("../migrations/0001_initial.sql")),
    (2, "history", include_str!("../migrations/0002_history.sql")),
];
const READERS: u32 = 4;
const CONNECT_DEADLINE: Duration = Duration::from_secs(5);

const SQLITE_SESSION: &str = "PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    PRAGMA journal_size_limit = 16777216; PRAGMA temp_store = MEMORY";
/// A replica that vanishes in mid-transaction must not keep the lock. Queues grow faster than their statistics do,
/// and a plan that was made for an empty table would read all of a full one.
const POSTGRES_SESSION: &str = "SET idle_in_transaction_session_timeout = '10s'; SET statement_timeout = '30s';
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off";

pub struct Database {
    /// For requests that change nothing.
    pub readers: AnyPool,
    options: AnyConnectOptions,
    /// `None` for PostgreSQL.
    pub volume: Option<Volume>,
}

impl Database {
    /// Waits while another process holds the volume. It does not connect yet.
    pub async fn open(settings: &Settings) -> Result<Self> {
        if let Some(cause) = settings.unavailable.as_ref().filter(|cause| !cause.is_empty()) {
            return Err(Error::Unavailable(cause.clone()));
        }
        sqlx::any::install_default_drivers();
        let bad_url = || Error::Unavailable("FISSILE_STATE_DATABASE_URL is not a postgres:// URL".into());
        let (url, volume) = match settings.database_url.as_deref().map(str::trim) {
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => (url.to_owned(), None),
            Some(_) => return Err(bad_url()),
            None => {
                let volume = Volume::lock(&settings.directory).await?;
                (format!("sqlite://{}/state.db?mode=rwc", settings.directory.display()), Some(volume))
            }
        };
        let options = url.parse::<AnyConnectOptions>().map_err(|_| bad_url())?.disable_statement_logging();
        let readers = AnyPoolOptions::new()
            .max_connections(READERS)
            .acquire_timeout(CONNECT_DEADLINE)
            .idle_timeout(Duration::from_secs(60))
            .test_before_acquire(volume.is_none())
            .after_connect(|connection, _| Box::pin(prepare_session(connection)))
            .connect_lazy_with(options.clone());
        Ok(Self { readers, options, volume })
    }

    /// Whether other replicas may use it too.
    pub fn is_shared(&self) -> bool {
        self.volume.is_none()
    }

    /// A connection to write with, to a database that has this release's format.
    pub async fn connect(&self) -> Result<AnyConnection> {
        let silent = |_| Error::Unavailable("it does not answer".into());
        let mut connection = tokio::time::timeout(CONNECT_DEADLINE, self.options.connect()).await.map_err(silent)??;
        prepare_session(&mut connection).await?;
        let migration = |(version, name, sql): (i64, &'static str, &'static str)| {
            Migration::new(version, name.into(), MigrationType::Simple, SqlStr::from_static(sql), false)
        };
        let mut migrator = Migrator::with_migrations(MIGRATIONS.map(migration).into());
        // The library's usual name may be taken by another program's migrations.
        migrator.dangerous_set_table_name("fissile_format");
        match migrator.run_direct(None, &mut connection, false).await {
            Ok(()) => Ok(connection),
            Err(MigrateError::VersionMissing(version)) => {
                Err(Error::Unavailable(format!("its format is version {version}, which needs a newer release")))
            }
            Err(error) => Err(sqlx::Error::from(error).into()),
        }
    }

    /// Begins a transaction beside which no other writes. SQLite knows no other kind. With PostgreSQL, the lock lets
    /// the same statements keep quotas exact and events in order.
    pub fn begin_statement(&self) -> &'static str {
        if self.is_shared() { "BEGIN; LOCK TABLE replicas IN EXCLUSIVE MODE" } else { "BEGIN IMMEDIATE" }
    }

    /// For what other replicas announce.
    pub async fn listen(&self, channel: &str) -> sqlx::Result<PgListener> {
        let pool = PgPoolOptions::new().max_connections(1).acquire_timeout(CONNECT_DEADLINE);
        let mut listener = PgListener::connect_with(&pool.connect(self.options.database_url.as_str()).await?).await?;
        listener.listen(channel).await?;
        Ok(listener)
    }
}

async fn prepare_session(connection: &mut AnyConnection) -> sqlx::Result<()> {
    let settings = if statements::is_sqlite(connection) { SQLITE_SESSION } else { POSTGRES_SESSION };
    connection.execute(settings).await.map(drop)
}
