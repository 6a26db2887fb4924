-- Open findings lie scattered over a year of rows. These two hold all that a listing shows of them, side by side.
DROP INDEX revisions_open;
CREATE INDEX revisions_open ON revisions
    (severity, from_time, id, to_time, kind, workspace, resource_type, address, finding, paths, body, cause)
    WHERE to_time IS NULL;
CREATE INDEX findings_open_by_revision ON findings
    (revision, id, workspace, status, first_seen, opened_at, last_seen, resolved_at, outcome, reopenings)
    WHERE status = 'open';

CREATE INDEX revisions_open_by_workspace ON revisions (workspace, kind, severity, to_time) WHERE to_time IS NULL;
CREATE INDEX revisions_by_paths ON revisions (paths);
CREATE INDEX runs_speculative ON runs (id) WHERE speculative = 1;
