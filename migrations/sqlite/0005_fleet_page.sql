-- Holds all that a strip of recent runs shows, and all that a workspace's runs are filtered by.
DROP INDEX runs_speculative;
DROP INDEX runs_by_workspace;
CREATE INDEX runs_by_workspace ON runs (workspace, id, speculative, status, started_at);

-- Only the kinds that a trend counts, so that it tests no row. Its query must name them in this order.
DROP INDEX revisions_by_end;
CREATE INDEX trend_starts ON revisions (severity, from_time, workspace)
    WHERE kind NOT IN ('create', 'update', 'audit', 'forget', 'import', 'move');
CREATE INDEX trend_ends ON revisions (severity, to_time, workspace)
    WHERE kind NOT IN ('create', 'update', 'audit', 'forget', 'import', 'move');

CREATE INDEX findings_open_by_id ON findings (id) WHERE status = 'open';
