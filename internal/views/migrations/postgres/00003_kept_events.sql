-- An event is kept by its logs, or else by its row in events. No row is read or written here.

-- +goose Up
-- Every transaction locks this table first, so none can deadlock with what follows.
LOCK progress IN ACCESS EXCLUSIVE MODE;
-- What else is known of the event, as details.go encodes it. NULL for most logs.
ALTER TABLE logs ADD COLUMN details bytea;
-- 1 for a test, whose event nobody published, and otherwise NULL.
ALTER TABLE logs ADD COLUMN test integer;
ALTER TABLE events ADD COLUMN details bytea;
-- Events may share an id, so the column id now has their time appended. It is the event's id where this one is NULL.
ALTER TABLE events ADD COLUMN event_id bytea;
