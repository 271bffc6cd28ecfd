-- The logs of one event share a payload. No row is read or written here.

-- +goose Up
-- Every transaction locks this table first, so none can deadlock with what follows.
LOCK progress IN ACCESS EXCLUSIVE MODE;
-- The first_log of a log's payload, or NULL if that is the log's own key.
ALTER TABLE logs ADD COLUMN payload bigint;
-- The key of the log that brought the payload, which may have gone since. The new name
-- also stops a copy that knows only the old one from deleting a payload that logs still share.
ALTER TABLE payloads RENAME COLUMN key TO first_log;
