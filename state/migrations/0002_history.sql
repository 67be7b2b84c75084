-- Version 2 adds the history of calls and logs.

-- `kind` is that of its account in `usage`, and `name` the function, or the owner of a log.
-- `data` is JSON: a call, a minute's counts, or a chunk of a log.
CREATE TABLE history (
    namespace TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    at BIGINT NOT NULL,
    id TEXT NOT NULL,
    size BIGINT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (namespace, kind, name, at, id)
);
CREATE INDEX history_by_age ON history (at);
CREATE INDEX history_of_namespace ON history (namespace, kind, at);

-- The time of each container's last stored line, in Unix nanoseconds.
CREATE TABLE log_positions (
    namespace TEXT NOT NULL,
    container TEXT NOT NULL,
    position BIGINT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (namespace, container)
);
CREATE INDEX log_positions_by_age ON log_positions (at);

-- The time up to which a log has had to make room.
CREATE TABLE log_evictions (
    namespace TEXT NOT NULL,
    name TEXT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (namespace, name)
);
CREATE INDEX log_evictions_by_age ON log_evictions (at);
