-- Text is kept as bytes, so that it may hold NUL and sorts alike under every locale.
-- Times are Unix microseconds. A key is the record position of the fact that made the row.

-- +goose Up
CREATE TABLE progress (
    one       integer PRIMARY KEY,
    record_id text NOT NULL,
    instance  bigint NOT NULL, -- Random, to tell rebuilt views from those before.
    sequence  bigint NOT NULL,
    fact_id   bytea NOT NULL
);

CREATE TABLE schemes (
    key bigint PRIMARY KEY,
    id  bytea NOT NULL UNIQUE
);

-- What the newest fact about each webhook said.
CREATE TABLE webhooks (
    scheme  bigint NOT NULL,
    id      bytea NOT NULL,
    url     bytea NOT NULL,
    email   bytea,
    changed bigint NOT NULL,
    PRIMARY KEY (scheme, id)
);

-- What many requests share. origin is a digest of their revision, URL and
-- e-mail address; url and email are what their logs show now.
CREATE TABLE targets (
    key        bigint PRIMARY KEY,
    scheme     bigint NOT NULL,
    webhook_id bytea NOT NULL,
    origin     bytea NOT NULL,
    revision   bytea NOT NULL,
    url        bytea NOT NULL,
    email      bytea,
    UNIQUE (webhook_id, scheme, origin)
);

CREATE TABLE states (
    key             bigint PRIMARY KEY,
    status          bytea NOT NULL,
    in_progress     integer NOT NULL,
    last_successful integer NOT NULL
);
INSERT INTO states VALUES
    (0, CAST('pending' AS bytea), 1, 0),
    (1, CAST('retrying' AS bytea), 1, 0),
    (2, CAST('failed' AS bytea), 0, 0),
    (3, CAST('exhausted' AS bytea), 0, 0),
    (4, CAST('skipped' AS bytea), 0, 0),
    (5, CAST('cancelled' AS bytea), 0, 0),
    (6, CAST('delivered' AS bytea), 0, 0),
    (7, CAST('delivered' AS bytea), 0, 1);

-- A stub, whose delivery.requested fact is missing, has no target, event or
-- payload, and 8 added to its state. created is never after updated.
CREATE TABLE logs (
    key           bigint PRIMARY KEY,
    id            bytea NOT NULL,
    scheme        bigint NOT NULL,
    target        bigint,
    event_id      bytea,
    event_type    bytea,
    created       bigint NOT NULL,
    updated       bigint NOT NULL,
    state         integer NOT NULL,
    discarded     integer NOT NULL,
    due           bigint,
    attempt_count integer NOT NULL,
    last_code     integer,
    history       bytea NOT NULL
);
CREATE UNIQUE INDEX logs_by_id ON logs (id, scheme);
CREATE INDEX logs_by_event ON logs (event_id);
CREATE INDEX logs_by_state ON logs (scheme, state, created);
CREATE INDEX logs_by_target ON logs (target, created);
CREATE INDEX logs_by_type ON logs (event_type, scheme, created);
-- Only queries that say key > 0 can use this one. The planner would otherwise
-- walk all of it for a rare webhook or type, expecting to fill a page soon.
CREATE INDEX logs_by_time ON logs (created) WHERE key > 0;

CREATE TABLE payloads (
    key  bigint PRIMARY KEY,
    data bytea NOT NULL
);

-- Events that made no log.
CREATE TABLE events (
    scheme   bigint NOT NULL,
    id       bytea NOT NULL,
    created  bigint NOT NULL,
    rejected integer NOT NULL,
    type     bytea NOT NULL,
    reason   bytea NOT NULL,
    data     bytea NOT NULL,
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
);

-- The same by the hour, for each webhook.
CREATE TABLE webhook_activity (
    scheme       bigint NOT NULL,
    start        bigint NOT NULL,
    webhook_id   bytea NOT NULL,
    successful   bigint NOT NULL,
    failed       bigint NOT NULL,
    total_micros bigint NOT NULL,
    max_micros   bigint NOT NULL,
    PRIMARY KEY (scheme, start, webhook_id)
);
