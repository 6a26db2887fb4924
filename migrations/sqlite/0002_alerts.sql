-- What each channel has heard about a workspace.
CREATE TABLE ledgers (
    workspace TEXT PRIMARY KEY,
    -- The rules' fingerprint and the workspace's labels when it was last reviewed.
    rules TEXT NOT NULL,
    labels TEXT NOT NULL,
    -- When a reminder is due, or a silence ends.
    review_at BIGINT,
    -- 1 once it has been told as stale.
    stale BIGINT NOT NULL DEFAULT 0,
    body TEXT NOT NULL
);

-- One process at a time sends to a channel, which keeps its messages in order.
CREATE TABLE channels (
    name TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    holder TEXT REFERENCES holders (id) ON DELETE SET NULL,
    -- Failed attempts in a row, and why the last one failed.
    failures BIGINT NOT NULL DEFAULT 0,
    error TEXT,
    next_attempt_at BIGINT,
    delivered_at BIGINT,
    -- 1 from losing a message until one is delivered, so that the loss is told once.
    losing BIGINT NOT NULL DEFAULT 0,
    summary_due BIGINT NOT NULL DEFAULT 0,
    -- The cause that was last told for many workspaces at once.
    shared_cause TEXT,
    shared_at BIGINT,
    -- PagerDuty's open incidents, as JSON.
    incidents TEXT NOT NULL DEFAULT '{}'
);

-- News that waits to be grouped into messages.
CREATE TABLE notices (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel TEXT NOT NULL,
    workspace TEXT NOT NULL,
    queued_at BIGINT NOT NULL,
    -- 0 when there is no point in waiting for other runs.
    waits BIGINT NOT NULL,
    -- Its cause, when it can wait for the rest of an outage that has been told.
    patient_cause TEXT,
    body TEXT NOT NULL
);
CREATE INDEX notices_by_channel ON notices (channel, id);

CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The id that receivers see, the same on every attempt.
    public_id TEXT NOT NULL UNIQUE,
    channel TEXT NOT NULL,
    workspace TEXT,
    incident TEXT,
    summary TEXT NOT NULL,
    -- pending, delivered, refused or expired
    state TEXT NOT NULL,
    attempts BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    -- Retries are counted from here; sending it again resets this.
    queued_at BIGINT NOT NULL,
    finished_at BIGINT,
    error TEXT,
    -- Emptied on delivery, but for an incident's, which may have to be replayed.
    body TEXT NOT NULL
);
CREATE INDEX messages_by_state ON messages (state, channel, id);
CREATE INDEX messages_by_workspace ON messages (workspace, id);

-- Who was told of a finding, or why nobody was.
CREATE TABLE tellings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    finding TEXT NOT NULL REFERENCES findings (id) ON DELETE CASCADE,
    at BIGINT NOT NULL,
    event TEXT NOT NULL,
    channel TEXT,
    -- The reason for silence; null when it was queued.
    verdict TEXT,
    detail TEXT,
    -- Its place in the queue, until a message carries it.
    notice BIGINT,
    item BIGINT,
    message BIGINT
);
CREATE INDEX tellings_by_finding ON tellings (finding);
CREATE INDEX tellings_by_notice ON tellings (notice, item) WHERE notice IS NOT NULL;
CREATE INDEX tellings_by_message ON tellings (message) WHERE message IS NOT NULL;
