-- Text is kept as bytes, so that it may hold NUL and sorts as in PostgreSQL.
-- Times are Unix microseconds. A key is the record position of the fact that made the row.

-- +goose Up
CREATE TABLE progress (
    one       integer PRIMARY KEY,
    record_id text NOT NULL,
    instance  bigint NOT NULL, -- Random, to tell rebuilt views from those before.
    sequence  bigint NOT NULL,
    fact_id   blob NOT NULL
);

CREATE TABLE schemes (
    key integer PRIMARY KEY,
    id  blob NOT NULL UNIQUE
);

-- What the newest fact about each webhook said.
CREATE TABLE webhooks (
    scheme  bigint NOT NULL,
    id      blob NOT NULL,
    url     blob NOT NULL,
    email   blob,
    changed bigint NOT NULL,
    PRIMARY KEY (scheme, id)
);

-- What many requests share. origin is a digest of their revision, URL and
-- e-mail address; url and email are what their logs show now.
CREATE TABLE targets (
    key        integer PRIMARY KEY,
    scheme     bigint NOT NULL,
    webhook_id blob NOT NULL,
    origin     blob NOT NULL,
    revision   blob NOT NULL,
    url        blob NOT NULL,
    email      blob,
    UNIQUE (webhook_id, scheme, origin)
);

CREATE TABLE states (
    key             integer PRIMARY KEY,
    status          blob NOT NULL,
    in_progress     integer NOT NULL,
    last_successful integer NOT NULL
);
INSERT INTO states VALUES
    (0, CAST('pending' AS blob), 1, 0),
    (1, CAST('retrying' AS blob), 1, 0),
    (2, CAST('failed' AS blob), 0, 0),
    (3, CAST('exhausted' AS blob), 0, 0),
    (4, CAST('skipped' AS blob), 0, 0),
    (5, CAST('cancelled' AS blob), 0, 0),
    (6, CAST('delivered' AS blob), 0, 0),
    (7, CAST('delivered' AS blob), 0, 1);

-- A stub, whose delivery.requested fact is missing, has no target, event or
-- payload, and 8 added to its state. created is never after updated.
CREATE TABLE logs (
    key           integer PRIMARY KEY,
    id            blob NOT NULL,
    scheme        bigint NOT NULL,
    target        bigint,
    event_id      blob,
    event_type    blob,
    created       bigint NOT NULL,
    updated       bigint NOT NULL,
    state         integer NOT NULL,
    discarded     integer NOT NULL,
    due           bigint,
    attempt_count integer NOT NULL,
    last_code     integer,
    history       blob NOT NULL
);
CREATE UNIQUE INDEX logs_by_id ON logs (id, scheme);
CREATE INDEX logs_by_event ON logs (event_id);
CREATE INDEX logs_by_state ON logs (scheme, state, created);
CREATE INDEX logs_by_target ON logs (target, created);
CREATE INDEX logs_by_type ON logs (event_type, scheme, created);
CREATE INDEX logs_by_time ON logs (created);

CREATE TABLE payloads (
    key  integer PRIMARY KEY,
    data blob NOT NULL
);

-- Events that made no log.
CREATE TABLE events (
    scheme   bigint NOT NULL,
    id       blob NOT NULL,
    created  bigint NOT NULL,
    rejected integer NOT NULL,
    type     blob NOT NULL,
    reason   blob NOT NULL,
    data     blob NOT NULL,
    PRIMARY KEY (scheme, id)
);
CREATE INDEX events_by_scheme ON events (scheme, created);
CREATE INDEX events_by_time ON events (created);

-- Attempts by the minute in which they began.
CREATE TABLE activity (
    scheme       bigint NOT NULL,
    start        bigint NOT NULL,
    successful   bigint NOT NULL,
    failed       bigint NOT NULL,
    total_micros bigint NOT NULL,
    max_micros   bigint NOT NULL,
    PRIMARY KEY (scheme, start)
) WITHOUT ROWID;

-- The same by the hour, for each webhook.
CREATE TABLE webhook_activity (
    scheme       bigint NOT NULL,
    start        bigint NOT NULL,
    webhook_id   blob NOT NULL,
    successful   bigint NOT NULL,
    failed       bigint NOT NULL,
    total_micros bigint NOT NULL,
    max_micros   bigint NOT NULL,
    PRIMARY KEY (scheme, start, webhook_id)
) WITHOUT ROWID;
