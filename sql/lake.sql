-- A Hive-partitioned dataset for DuckDB, Spark, Polars or PyArrow, in parts of at most 1,000 rows:
-- out/lake/month=2026-01/country=NO/part-00000.csv.gz and so on.

CREATE TABLE orders(id INTEGER PRIMARY KEY, placed TEXT, country TEXT, total REAL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 6000)
INSERT INTO orders
SELECT i, date('2026-01-01', (i % 59) || ' days'),
       CASE WHEN i % 100 = 0 THEN NULL WHEN i % 2 THEN 'NO' ELSE 'PE' END, i % 997 / 4.0
FROM n;

-- A partition is a column, so a view computes the month.
CREATE TEMP VIEW monthly_orders AS SELECT *, strftime('%Y-%m', placed) AS month FROM orders;

CREATE VIRTUAL TABLE temp.lake USING fanout(
  like         = monthly_orders,
  dir          = 'out/lake',
  partition_by = (month, country),
  compression  = gzip,
  max_rows     = 1000
);
INSERT INTO lake SELECT * FROM monthly_orders;

SELECT path, rows FROM fanout_files ORDER BY path;
