-- +goose Up
-- A poll has a change reconciled once it is due. Zero means never, and not failing.
ALTER TABLE changes ADD COLUMN due BIGINT NOT NULL DEFAULT 0;
ALTER TABLE changes ADD COLUMN failing_since BIGINT NOT NULL DEFAULT 0;
UPDATE changes SET due = 1 WHERE open;

CREATE TABLE webhooks (forge TEXT NOT NULL, project TEXT NOT NULL, seen BIGINT NOT NULL, PRIMARY KEY (forge, project));

CREATE TABLE sleeping (key TEXT PRIMARY KEY, job BIGINT NOT NULL, priority BIGINT NOT NULL, wakes BIGINT NOT NULL);
