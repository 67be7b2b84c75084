-- Version 1 of the format, for SQLite and PostgreSQL alike. A released migration is never edited.
-- Times are Unix milliseconds. `size` is what a row counts as in `usage`. A large column comes last in its row.

-- Asynchronous calls that have not ended.
CREATE TABLE calls (
    id TEXT PRIMARY KEY,
    namespace TEXT NOT NULL,
    -- The function, with `:VERSION` if it has one.
    callee TEXT NOT NULL,
    -- A waiting call has `due_at`, and a running one has `owner`, which is a replica.
    due_at BIGINT,
    owner TEXT,
    attempts BIGINT NOT NULL DEFAULT 0,
    interruptions BIGINT NOT NULL DEFAULT 0,
    cause TEXT,
    enqueued_at BIGINT NOT NULL,
    -- Its age is counted from here.
    first_due_at BIGINT NOT NULL,
    dedup_key TEXT,
    size BIGINT NOT NULL,
    envelope TEXT NOT NULL,
    body BYTEA NOT NULL
);
CREATE INDEX calls_by_due ON calls (namespace, callee, due_at);
CREATE INDEX calls_by_owner ON calls (owner) WHERE owner IS NOT NULL;
CREATE INDEX calls_by_dedup_key ON calls (dedup_key) WHERE dedup_key IS NOT NULL;

-- Calls that have ended, with the body of the last answer.
CREATE TABLE results (
    id TEXT PRIMARY KEY,
    namespace TEXT NOT NULL,
    finished_at BIGINT NOT NULL,
    size BIGINT NOT NULL,
    invocation TEXT NOT NULL,
    body BYTEA NOT NULL
);
CREATE INDEX results_by_age ON results (namespace, finished_at);

CREATE TABLE dead_letters (
    id TEXT PRIMARY KEY,
    namespace TEXT NOT NULL,
    -- It was meant for a function, or else for a Kafka topic.
    function_name TEXT,
    topic TEXT,
    source TEXT NOT NULL,
    reason TEXT NOT NULL,
    cause TEXT NOT NULL,
    request_id TEXT NOT NULL,
    attempts BIGINT NOT NULL,
    enqueued_at BIGINT NOT NULL,
    died_at BIGINT NOT NULL,
    size BIGINT NOT NULL,
    envelope TEXT NOT NULL,
    body BYTEA NOT NULL
);
CREATE INDEX dead_letters_by_namespace ON dead_letters (namespace, id);

CREATE TABLE topics (
    namespace TEXT NOT NULL,
    topic TEXT NOT NULL,
    head BIGINT NOT NULL,
    PRIMARY KEY (namespace, topic)
);

CREATE TABLE events (
    namespace TEXT NOT NULL,
    topic TEXT NOT NULL,
    seq BIGINT NOT NULL,
    published_at BIGINT NOT NULL,
    size BIGINT NOT NULL,
    headers TEXT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (namespace, topic, seq)
);

CREATE TABLE subscriptions (
    namespace TEXT NOT NULL,
    topic TEXT NOT NULL,
    subscriber TEXT NOT NULL,
    acknowledged BIGINT NOT NULL,
    PRIMARY KEY (namespace, topic, subscriber)
);
-- Events for Kafka are kept from the first, however late the operator comes for them.
INSERT INTO subscriptions VALUES ('.outbox', 'kafka', 'operator', 0);

CREATE TABLE keyspaces (
    namespace TEXT NOT NULL,
    keyspace TEXT NOT NULL,
    max_keys BIGINT NOT NULL,
    max_value_bytes BIGINT NOT NULL,
    default_ttl BIGINT,
    retained BIGINT NOT NULL,
    closed_at BIGINT,
    PRIMARY KEY (namespace, keyspace)
);

CREATE TABLE entries (
    namespace TEXT NOT NULL,
    keyspace TEXT NOT NULL,
    -- Bytes, so that both databases sort them alike.
    name BYTEA NOT NULL,
    version BIGINT NOT NULL,
    expires_at BIGINT,
    size BIGINT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (namespace, keyspace, name)
);
CREATE INDEX entries_by_expiry ON entries (expires_at) WHERE expires_at IS NOT NULL;

-- What each function, topic and keyspace holds. The empty name stands for the whole namespace.
CREATE TABLE usage (
    namespace TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    items BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    PRIMARY KEY (namespace, kind, name)
);

-- With PostgreSQL, each replica counts up to show that it lives.
CREATE TABLE replicas (
    id TEXT PRIMARY KEY,
    heartbeats BIGINT NOT NULL
);
