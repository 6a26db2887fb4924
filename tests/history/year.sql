-- Fills the history from the temporary tables that year.rs stages.
BEGIN;

INSERT INTO toolchains (id, body) VALUES (1, json_object(
    'engine', 'terraform', 'version', '1.15.5', 'providers', json_object('hashicorp/aws', '6.44.0')));

WITH RECURSIVE slots (slot) AS (SELECT 0 UNION ALL SELECT slot + 1 FROM slots WHERE slot + 1 < :slots),
attempts AS (
    SELECT slot, w, name, :start + slot * 21600000 + w * 500000 / :fleet AS started,
        slot > last OR slot NOT IN (0, last) AND (slot * 31 + w * 17) % 97 = 0 AS failed
    FROM slots CROSS JOIN fleet WHERE slot <= last OR w % 100 = 7
)
INSERT INTO runs (id, workspace, triggered_by, status, started_at, finished_at, commit_id, toolchain, route,
    state_serial, resources, to_add, to_change, plan_ms, show_ms, failure)
SELECT slot * :fleet + w + 1, name, 'schedule', iif(failed, 'failed', 'complete'), started, started + 9000 + w % 40 * 500,
    printf('%08x%032x', (slot + 1) * 2654435761 % 4294967296, w), 1, 'relay', slot / 9, 40 + w % 300, slot % 3, slot % 5,
    8200 + w % 40 * 500, 640, iif(failed, ':failure', NULL)
FROM attempts;

INSERT INTO revisions (id, finding, workspace, kind, address, severity, from_run, from_time, to_run, to_time, body, cause)
SELECT rowid, finding, workspace, body ->> 'kind', body ->> 'address', severity,
    from_run, (SELECT finished_at FROM runs WHERE id = from_run),
    to_run, (SELECT finished_at FROM runs WHERE id = to_run), body, cause
FROM staged;

INSERT INTO events (finding, revision, run, at, event, outcome)
SELECT finding, revision, run, (SELECT finished_at FROM runs WHERE id = run), event, outcome FROM (
    SELECT finding, rowid AS revision, from_run AS run, began AS event, NULL AS outcome FROM staged
    UNION ALL SELECT finding, rowid, to_run, 'resolved', outcome FROM staged WHERE outcome IS NOT NULL
) ORDER BY run;

INSERT INTO workspaces (name, state, discovered, scanned, labels, schedule, added_at, slot_at, due_at, last_run,
    last_complete_run, last_complete_at, failing, failing_since)
SELECT name, 'active', 0, 1, '{}', ':schedule', :start, :start + :slots * 21600000, :start + :slots * 21600000,
    (SELECT MAX(id) FROM runs WHERE workspace = name), r.id, r.finished_at, iif(w % 100 = 7, 'credentials', NULL),
    (SELECT finished_at FROM runs WHERE id = r.id + :fleet)
FROM fleet JOIN runs r ON r.id = last * :fleet + w + 1;

INSERT INTO findings (id, workspace, kind, address, deposed, resource_type, holds_data, severity, status, first_seen,
    opened_at, last_seen, resolved_at, outcome, reopenings, revision, trail)
SELECT v.finding, v.workspace, v.kind, v.address, '', v.resource_type, v.body ->> 'holds_data', v.severity,
    iif(v.to_time IS NULL, 'open', 'resolved'), first_seen, opened_at,
    MAX(v.from_time, COALESCE(v.to_time - 21600000, w.last_complete_at)), v.to_time,
    (SELECT outcome FROM staged WHERE rowid = v.id), reopenings, v.id, '{}'
FROM (
    SELECT MIN(at) AS first_seen, MAX(at) FILTER (WHERE event LIKE '%opened') AS opened_at,
        SUM(event = 'reopened') AS reopenings, MAX(revision) AS latest
    FROM events GROUP BY finding
) JOIN revisions v ON v.id = latest JOIN workspaces w ON w.name = v.workspace ORDER BY first_seen;

INSERT INTO lapses (workspace, reason, from_time, to_time)
SELECT workspace, 'unchecked', 0, finished_at FROM runs WHERE id <= :fleet
UNION ALL SELECT r.workspace, 'failing', r.finished_at, next.finished_at
FROM runs r JOIN runs next ON next.id = r.id + :fleet WHERE r.status <> 'complete' AND next.status = 'complete';

INSERT INTO acknowledgements (finding, who, reason, at, until)
SELECT id, 'on-call', 'Planned for the next maintenance window', last_seen, last_seen + rowid % 20 * 86400000 + 86400000
FROM findings WHERE status = 'open' AND severity >= 2 AND rowid % 9 = 0;

COMMIT;
