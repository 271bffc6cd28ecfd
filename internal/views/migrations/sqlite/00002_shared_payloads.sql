-- The logs of one event share a payload. No row is read or written here.

-- +goose Up
-- The first_log of a log's payload, or NULL if that is the log's own key.
ALTER TABLE logs ADD COLUMN payload bigint;
-- The key of the log that brought the payload, which may have gone since.
ALTER TABLE payloads RENAME COLUMN key TO first_log;
