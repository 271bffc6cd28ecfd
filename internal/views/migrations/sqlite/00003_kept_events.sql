-- An event is kept by its logs, or else by its row in events. No row is read or written here.

-- +goose Up
-- What else is known of the event, as details.go encodes it. NULL for most logs.
ALTER TABLE logs ADD COLUMN details blob;
-- 1 for a test, whose event nobody published, and otherwise NULL.
ALTER TABLE logs ADD COLUMN test integer;
ALTER TABLE events ADD COLUMN details blob;
-- Events may share an id, so the column id now has their time appended. It is the event's id where this one is NULL.
ALTER TABLE events ADD COLUMN event_id blob;
