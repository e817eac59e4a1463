-- One schema serves SQLite and PostgreSQL. Times are Unix milliseconds.

-- +goose Up
CREATE TABLE changes (
    forge   TEXT NOT NULL,
    project TEXT NOT NULL,
    number  BIGINT NOT NULL,
    version BIGINT NOT NULL DEFAULT 0,
    open    BOOLEAN NOT NULL DEFAULT TRUE,
    head    TEXT NOT NULL DEFAULT '',
    target  TEXT NOT NULL DEFAULT '',
    run     TEXT NOT NULL DEFAULT '',
    state   TEXT NOT NULL DEFAULT '{}',
    memo    TEXT NOT NULL DEFAULT 'null',
    looked  BIGINT NOT NULL,
    PRIMARY KEY (forge, project, number)
);
CREATE INDEX changes_by_head ON changes (head);
CREATE INDEX changes_by_run ON changes (run);
CREATE INDEX changes_by_look ON changes (open, looked);

CREATE TABLE runs (
    id          TEXT PRIMARY KEY,
    created     BIGINT NOT NULL,
    finished    BIGINT NOT NULL DEFAULT 0,
    cancelled   BOOLEAN NOT NULL DEFAULT FALSE,
    state       TEXT NOT NULL,
    checked     TEXT NOT NULL DEFAULT '',
    stale       BOOLEAN NOT NULL DEFAULT FALSE,
    accepted_by TEXT NOT NULL DEFAULT '',
    plan        BYTEA,
    report      BYTEA
);
CREATE INDEX runs_by_age ON runs (created);

CREATE TABLE parts (
    run   TEXT NOT NULL,
    shard BIGINT NOT NULL,
    part  BYTEA NOT NULL,
    PRIMARY KEY (run, shard)
);

CREATE TABLE records (key TEXT PRIMARY KEY, value TEXT NOT NULL, written BIGINT NOT NULL);

CREATE TABLE cache (key TEXT PRIMARY KEY, used BIGINT NOT NULL, size BIGINT NOT NULL, data BYTEA NOT NULL);

CREATE TABLE waiting (key TEXT PRIMARY KEY, priority BIGINT NOT NULL, since BIGINT NOT NULL);

CREATE TABLE leases (key TEXT PRIMARY KEY, job BIGINT NOT NULL, holder TEXT NOT NULL, expires BIGINT NOT NULL);
