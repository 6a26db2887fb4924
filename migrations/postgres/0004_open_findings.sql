CREATE INDEX findings_open_by_revision ON findings (revision) WHERE status = 'open';
CREATE INDEX revisions_open_by_workspace ON revisions (workspace, kind, severity) WHERE to_time IS NULL;
CREATE INDEX runs_speculative ON runs (id) WHERE speculative = 1;
