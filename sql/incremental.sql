-- Appends the events that are new since the last run to one file a day. Run it again and again on
-- one database file. The files and the watermark commit together: no crash repeats or skips a row.

CREATE TABLE IF NOT EXISTS events(id INTEGER PRIMARY KEY AUTOINCREMENT, day TEXT, kind TEXT);
CREATE TABLE IF NOT EXISTS exported AS SELECT 0 AS last_id;

-- What the application has added in the meantime.
INSERT INTO events(day, kind)
VALUES ('2026-01-01', 'login'), ('2026-01-02', 'search'), ('2026-01-02', 'logout');

CREATE VIRTUAL TABLE temp.by_day USING fanout(
  like      = events,
  dir       = 'out/events',
  path      = day || '.csv.gz',
  if_exists = append
);
BEGIN IMMEDIATE;
INSERT INTO by_day SELECT * FROM events WHERE id > (SELECT last_id FROM exported) ORDER BY id;
UPDATE exported SET last_id = coalesce((SELECT max(id) FROM events), last_id);
COMMIT;

SELECT path, rows FROM fanout_files ORDER BY path;
