-- A transformed log shares its event's payload as any other does, and has its own body. No row is read or written here.

-- +goose Up
-- Why the transformation gave no body, or NULL.
ALTER TABLE logs ADD COLUMN transform_error blob;
-- The transformation's result, encrypted if the event is sealed. NULL if the event's payload is sent.
ALTER TABLE logs ADD COLUMN body blob;
