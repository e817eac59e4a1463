-- +goose Up
DROP INDEX changes_by_look;
ALTER TABLE changes RENAME COLUMN looked TO reconciled;
CREATE INDEX changes_by_age ON changes (open, reconciled);

-- The plans and parts of schema 1 have another form. Reconciling a change whose run is cancelled starts a new one.
UPDATE runs SET cancelled = TRUE, plan = NULL WHERE finished = 0;
DELETE FROM parts;

-- These name jobs as schema 1 did.
DELETE FROM waiting;
DELETE FROM leases;
