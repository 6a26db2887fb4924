-- Parts of a revision's body that queries filter on.
ALTER TABLE revisions ADD COLUMN resource_type TEXT GENERATED ALWAYS AS (body ->> 'resource_type') VIRTUAL;
ALTER TABLE revisions ADD COLUMN paths TEXT GENERATED ALWAYS AS (body ->> 'paths') VIRTUAL;
ALTER TABLE revisions ADD COLUMN previous_address TEXT GENERATED ALWAYS AS (body ->> 'previous_address') VIRTUAL;

-- These two are in the order of a listing and hold every column that it filters on, so that a search ends
-- as soon as its page is full, and one that matches little never reads the table.
CREATE INDEX revisions_search ON revisions
    (severity, from_time, id, to_time, kind, workspace, resource_type, address, paths, finding);
CREATE INDEX revisions_open ON revisions
    (severity, from_time, id, to_time, kind, workspace, resource_type, address, paths, finding) WHERE to_time IS NULL;
CREATE INDEX revisions_by_end ON revisions (severity, to_time, kind, workspace) WHERE to_time IS NOT NULL;
CREATE INDEX revisions_by_run ON revisions (workspace, from_run, to_run);
CREATE INDEX revisions_by_address ON revisions (address, workspace);
CREATE INDEX revisions_by_type ON revisions (resource_type);
CREATE INDEX revisions_moved ON revisions (previous_address, workspace, address) WHERE previous_address IS NOT NULL;
CREATE INDEX findings_resolved ON findings (resolved_at) WHERE status = 'resolved';
CREATE INDEX events_by_run ON events (run, event);
CREATE INDEX events_resolved ON events (at) WHERE event = 'resolved';
CREATE INDEX runs_by_start ON runs (started_at);
CREATE INDEX runs_incomplete ON runs (started_at, status, workspace) WHERE status <> 'complete';

-- Stretches, now over, in which a workspace had no complete plan when it should have had one.
CREATE TABLE lapses (
    -- Null for pruned, which holds for all.
    workspace TEXT,
    -- failing, unchecked or pruned
    reason TEXT NOT NULL,
    -- 0 for the time before its first plan.
    from_time BIGINT NOT NULL,
    to_time BIGINT NOT NULL
);
CREATE INDEX lapses_by_workspace ON lapses (workspace, reason, to_time, from_time);

-- Moving done_until past a slot is what claims that slot's report.
CREATE TABLE report_schedules (
    name TEXT PRIMARY KEY,
    done_until BIGINT NOT NULL
);

CREATE TABLE reports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    since BIGINT NOT NULL,
    until BIGINT NOT NULL,
    verdict TEXT NOT NULL,
    body TEXT NOT NULL
);
