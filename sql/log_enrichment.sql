-- Looks up each visit's URL in a table of rules. Enriched records go to en/log.dat; a URL that no
-- rule knows is marked "tocrawl" and goes to crw/url.dat. Both files exist even when empty.

CREATE TABLE rules(url TEXT PRIMARY KEY, category TEXT);
INSERT INTO rules VALUES
  ('https://example.com/news', 'news'),
  ('https://example.com/shop', 'shopping');

CREATE TABLE visits(ts TEXT, url TEXT);
INSERT INTO visits VALUES
  ('2026-01-01 10:00', 'https://example.com/news'),
  ('2026-01-01 10:01', 'https://example.org/new'),
  ('2026-01-01 10:02', 'https://example.com/shop');

-- raw adds nothing, so each record carries its own line end.
CREATE VIRTUAL TABLE temp.enriched USING fanout(
  record,
  dir     = 'out/enriched',
  path    = iif(instr(record, 'tocrawl'), 'crw/url.dat', 'en/log.dat'),
  format  = raw,
  always  = ('en/log.dat', 'crw/url.dat'),
  success = 'output/_SUCCESS'
);
INSERT INTO enriched
SELECT iif(category IS NULL, url || char(9) || 'tocrawl',
                             ts || char(9) || url || char(9) || category) || char(10)
FROM visits LEFT JOIN rules USING (url)
ORDER BY ts;

SELECT path, rows FROM fanout_files ORDER BY path;
