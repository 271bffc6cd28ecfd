-- Sealed payloads, subjects and erasure. Each index reads its table once, and holds none of the rows that are there.

-- +goose Up
-- sealed is the payload's position in HOOKLINE_PAYLOADS, until it is erased; seal is its length and digest; subject is a keyed hash.
ALTER TABLE logs ADD COLUMN sealed bigint;
ALTER TABLE logs ADD COLUMN seal blob;
ALTER TABLE logs ADD COLUMN subject blob;
ALTER TABLE logs ADD COLUMN erased bigint;
CREATE INDEX logs_by_sealed ON logs (scheme, sealed) WHERE sealed IS NOT NULL;
CREATE INDEX logs_by_subject ON logs (subject) WHERE subject IS NOT NULL;

ALTER TABLE events ADD COLUMN sealed bigint;
ALTER TABLE events ADD COLUMN seal blob;
ALTER TABLE events ADD COLUMN subject blob;
ALTER TABLE events ADD COLUMN erased bigint;
CREATE INDEX events_by_sealed ON events (scheme, sealed) WHERE sealed IS NOT NULL;
CREATE INDEX events_by_subject ON events (subject) WHERE subject IS NOT NULL;

-- The sealed payloads that are erased, and still to be overwritten. It names the scheme by its id, because it can outlive it.
CREATE TABLE shreds (
    sealed    bigint NOT NULL,
    seal      blob NOT NULL,
    scheme_id blob NOT NULL,
    PRIMARY KEY (sealed, seal)
);
