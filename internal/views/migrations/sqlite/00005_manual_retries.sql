-- Manual retries are shown until their outcome is known. No row is read or written here.

-- +goose Up
-- The latest manual retry of each log, while it waits or runs.
CREATE TABLE manual_retries (
    scheme     bigint NOT NULL,
    log_id     blob NOT NULL,
    webhook_id blob NOT NULL,
    request_id blob NOT NULL,
    requested  bigint NOT NULL,
    PRIMARY KEY (scheme, log_id)
) WITHOUT ROWID;

-- When it was last disabled or deleted, which drops the manual retries from before.
ALTER TABLE webhooks ADD COLUMN closed bigint;
