-- Usage and backlogs. Only the logs that are in progress are read here.

-- +goose Up
-- What a scheme used in an hour or a day. It names the scheme by its id, because it outlives it.
CREATE TABLE usage_counts (
    step       bigint NOT NULL,
    start      bigint NOT NULL,
    scheme_id  blob NOT NULL,
    events     bigint NOT NULL,
    deliveries bigint NOT NULL,
    attempts   bigint NOT NULL,
    failed     bigint NOT NULL,
    bytes      bigint NOT NULL,
    changed    bigint NOT NULL, -- The row has not changed since this position.
    PRIMARY KEY (step, start, scheme_id)
) WITHOUT ROWID;
CREATE INDEX usage_by_scheme ON usage_counts (scheme_id, step, start);
CREATE INDEX usage_by_change ON usage_counts (changed, step, start, scheme_id);

-- The position through which usage_counts was filled from the ledger. Facts up to there are not counted again.
CREATE TABLE usage_progress (
    one      integer PRIMARY KEY,
    restored bigint NOT NULL
);
INSERT INTO usage_progress VALUES (1, 0);

-- The logs in progress, of each webhook that has any.
CREATE TABLE backlogs (
    scheme     bigint NOT NULL,
    webhook_id blob NOT NULL,
    waiting    bigint NOT NULL,
    PRIMARY KEY (scheme, webhook_id)
) WITHOUT ROWID;
CREATE INDEX backlogs_by_size ON backlogs (waiting DESC, scheme, webhook_id);

-- The same for each scheme.
CREATE TABLE scheme_backlogs (
    scheme  integer PRIMARY KEY,
    waiting bigint NOT NULL
);
CREATE INDEX scheme_backlogs_by_size ON scheme_backlogs (waiting DESC, scheme);

-- The same by the second in which they were created, which leads to the oldest.
CREATE TABLE backlog_seconds (
    target  bigint NOT NULL,
    start   bigint NOT NULL,
    waiting bigint NOT NULL,
    PRIMARY KEY (target, start)
) WITHOUT ROWID;

INSERT INTO backlog_seconds
    SELECT target, created - created % 1000000, count(*) FROM logs INDEXED BY logs_by_state
    WHERE scheme IN (SELECT key FROM schemes) AND state IN (0, 1) GROUP BY 1, 2;
INSERT INTO backlogs
    SELECT t.scheme, t.webhook_id, sum(b.waiting) FROM backlog_seconds b JOIN targets t ON t.key = b.target GROUP BY 1, 2;
INSERT INTO scheme_backlogs SELECT scheme, sum(waiting) FROM backlogs GROUP BY 1;
