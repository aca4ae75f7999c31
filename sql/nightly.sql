-- Rewrites one price list for each supplier, and removes the lists of suppliers that are gone.
-- Other files in the directory stay. A run that fails leaves the last one's output as it was.

CREATE TABLE IF NOT EXISTS prices AS
SELECT 'acme' AS supplier, 'anvil' AS item, 120.0 AS price
UNION ALL VALUES ('acme', 'rope', 4.5), ('globex', 'lamp', 18.25);

CREATE VIRTUAL TABLE temp.price_lists USING fanout(
  like      = prices,
  dir       = 'out/prices',
  path      = fanout_escape(supplier) || '.csv',
  exclude   = supplier,
  if_exists = replace,
  prune     = '*.csv'
);
INSERT INTO price_lists SELECT * FROM prices ORDER BY item;

SELECT path, rows FROM fanout_files ORDER BY path;
