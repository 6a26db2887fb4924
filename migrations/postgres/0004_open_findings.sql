CREATE INDEX findings_open_by_revision ON findings (revision) WHERE status = 'open';
CREATE INDEX revisions_open_by_workspace ON revisions (workspace, kind, severity) WHERE to_time IS NULL;
