-- The daily export: a generated web log, split into one gzip file a day.

CREATE TABLE logs(id INTEGER PRIMARY KEY, ts TEXT, url TEXT, status INTEGER, latency REAL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000)
INSERT INTO logs
SELECT i,
       datetime('2026-01-01', (i * 2654435761 % (7 * 86400)) || ' seconds'),
       '/shop/' || (i % 97) || '/item/' || (i * i % 10007),
       CASE WHEN i % 50 = 0 THEN 404 WHEN i % 199 = 0 THEN 500 ELSE 200 END,
       i * 7919 % 90000 / 100.0
FROM n;

CREATE VIRTUAL TABLE temp.by_day USING fanout(
  like = logs,
  dir  = 'out/logs',
  path = date(ts) || '.csv.gz'
);
INSERT INTO by_day SELECT * FROM logs;

.headers on
.mode column
SELECT path, rows, bytes, state FROM fanout_files ORDER BY path;
