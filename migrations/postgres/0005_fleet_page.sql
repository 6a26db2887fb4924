-- Only the kinds that a trend counts.
DROP INDEX revisions_by_end;
CREATE INDEX trend_starts ON revisions (severity, from_time, workspace)
    WHERE kind NOT IN ('create', 'update', 'audit', 'forget', 'import', 'move');
CREATE INDEX trend_ends ON revisions (severity, to_time, workspace)
    WHERE kind NOT IN ('create', 'update', 'audit', 'forget', 'import', 'move');

DROP INDEX runs_speculative;
CREATE INDEX findings_open_by_id ON findings (id) WHERE status = 'open';
