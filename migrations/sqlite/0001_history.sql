-- Times are milliseconds since 1970 in UTC. Flags are 0 or 1. Severity runs from 0 (info) to 4 (critical).

-- Processes that hold work. Deleting a row releases everything that it claimed.
CREATE TABLE holders (
    id TEXT PRIMARY KEY,
    -- The data_dir that it works in, where its lock file shows whether it is alive.
    home TEXT NOT NULL,
    key_fingerprint BIGINT NOT NULL,
    -- On the database's clock.
    expires_at BIGINT NOT NULL
);

CREATE TABLE workspaces (
    name TEXT PRIMARY KEY,
    -- active, disabled or removed
    state TEXT NOT NULL,
    discovered BIGINT NOT NULL,
    -- 0 when plans come only from ingest.
    scanned BIGINT NOT NULL,
    labels TEXT NOT NULL,
    schedule TEXT,
    concurrency_group TEXT,
    group_limit BIGINT,
    added_at BIGINT NOT NULL,
    -- The schedule's next slot, and when the run starts once starts are spread.
    slot_at BIGINT,
    due_at BIGINT,
    -- The trigger of a run that was asked for ahead of the schedule.
    requested TEXT,
    holder TEXT REFERENCES holders (id) ON DELETE SET NULL,
    running_run BIGINT,
    -- The last run that was neither speculative nor interrupted.
    last_run BIGINT,
    last_complete_run BIGINT,
    last_complete_at BIGINT,
    last_duration_ms BIGINT NOT NULL DEFAULT 0,
    -- The home whose copy and providers are ready.
    warm_home TEXT,
    -- The category of the last run's failure; null while plans are complete.
    failing TEXT,
    failing_since BIGINT
);
CREATE INDEX workspaces_by_slot ON workspaces (slot_at, last_duration_ms DESC);
CREATE INDEX workspaces_by_holder ON workspaces (holder) WHERE holder IS NOT NULL;
CREATE INDEX workspaces_running ON workspaces (running_run) WHERE running_run IS NOT NULL;

-- What the next comparison needs: digests and flags of data stores and guarded objects, as JSON.
CREATE TABLE memories (
    workspace TEXT PRIMARY KEY,
    body TEXT NOT NULL
);

-- Engine and provider versions, as JSON, shared by the runs that used them.
CREATE TABLE toolchains (
    id BIGINT PRIMARY KEY,
    body TEXT NOT NULL
);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace TEXT NOT NULL,
    triggered_by TEXT NOT NULL,
    status TEXT NOT NULL,
    speculative BIGINT NOT NULL DEFAULT 0,
    started_at BIGINT NOT NULL,
    finished_at BIGINT,
    commit_id TEXT,
    toolchain BIGINT,
    route TEXT,
    state_serial BIGINT,
    resources BIGINT NOT NULL DEFAULT 0,
    to_add BIGINT NOT NULL DEFAULT 0,
    to_change BIGINT NOT NULL DEFAULT 0,
    to_destroy BIGINT NOT NULL DEFAULT 0,
    noise BIGINT NOT NULL DEFAULT 0,
    init_ms BIGINT,
    plan_ms BIGINT,
    show_ms BIGINT,
    failure TEXT
);
CREATE INDEX runs_by_workspace ON runs (workspace, id);

-- A speculative plan changes no finding, so its own are kept whole, as a JSON list.
CREATE TABLE speculative_plans (
    run BIGINT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    findings TEXT NOT NULL
);

CREATE TABLE findings (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    kind TEXT NOT NULL,
    address TEXT NOT NULL,
    -- Empty for a current object.
    deposed TEXT NOT NULL,
    resource_type TEXT NOT NULL,
    holds_data BIGINT NOT NULL,
    severity BIGINT NOT NULL,
    status TEXT NOT NULL,
    first_seen BIGINT NOT NULL,
    -- When it last opened or reopened.
    opened_at BIGINT NOT NULL,
    last_seen BIGINT NOT NULL,
    resolved_at BIGINT,
    outcome TEXT,
    reopenings BIGINT NOT NULL DEFAULT 0,
    -- Its latest revision.
    revision BIGINT NOT NULL,
    -- Digests for the next comparison, as JSON.
    trail TEXT NOT NULL
);
CREATE INDEX findings_by_identity ON findings (workspace, address);
CREATE INDEX findings_open ON findings (workspace) WHERE status = 'open';

-- What a finding said from one run up to, and not including, another. Only the end is ever updated.
CREATE TABLE revisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    finding TEXT NOT NULL REFERENCES findings (id) ON DELETE CASCADE,
    workspace TEXT NOT NULL,
    kind TEXT NOT NULL,
    address TEXT NOT NULL,
    severity BIGINT NOT NULL,
    from_run BIGINT NOT NULL,
    from_time BIGINT NOT NULL,
    to_run BIGINT,
    to_time BIGINT,
    body TEXT NOT NULL,
    cause TEXT
);
CREATE INDEX revisions_by_finding ON revisions (finding);

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    finding TEXT NOT NULL REFERENCES findings (id) ON DELETE CASCADE,
    revision BIGINT NOT NULL,
    -- Null when an acknowledgement ended the finding.
    run BIGINT,
    at BIGINT NOT NULL,
    event TEXT NOT NULL,
    outcome TEXT
);
CREATE INDEX events_by_finding ON events (finding);

CREATE TABLE acknowledgements (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    finding TEXT NOT NULL REFERENCES findings (id) ON DELETE CASCADE,
    who TEXT NOT NULL,
    reason TEXT NOT NULL,
    at BIGINT NOT NULL,
    until BIGINT,
    -- Set when it was undone, or the finding changed or reopened.
    ended_at BIGINT
);
CREATE INDEX acknowledgements_by_finding ON acknowledgements (finding);
