-- Moves old rows out of the database, into one file a month. Run it on a database file: after any
-- crash, each row is in the database or in the archive, never both and never neither.

CREATE TABLE IF NOT EXISTS messages AS
SELECT 1 AS id, '2025-11-30' AS sent, 'first' AS body
UNION ALL VALUES (2, '2025-12-01', 'second'), (3, '2025-12-24', 'third'), (4, '2026-01-02', 'new');

CREATE VIRTUAL TABLE temp.archive USING fanout(
  like      = messages,
  dir       = 'out/archive',
  path      = strftime('%Y-%m', sent) || '.jsonl.gz',
  if_exists = append
);
BEGIN IMMEDIATE;
INSERT INTO archive SELECT * FROM messages WHERE sent < '2026-01-01';
DELETE FROM messages WHERE sent < '2026-01-01';
COMMIT;

SELECT path, rows FROM fanout_files ORDER BY path;
