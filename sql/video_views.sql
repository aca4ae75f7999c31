-- Each line of a view log goes, unchanged and lzop-compressed, to the file named by its second
-- field, the video's id. If that field is missing or is not a Java long, it goes to 000000000000.

CREATE TABLE views(line TEXT);
INSERT INTO views VALUES
  ('2026-01-01T10:00:00,1001,ana,37'),
  ('2026-01-01T10:00:02,1002,bo,512'),
  ('2026-01-01T10:00:03,1001,chen,8'),
  ('2026-01-01T10:00:05,trailer,dara,90'),
  ('2026-01-01T10:00:08,9223372036854775808,eli,4'),
  ('a line that was cut short');

CREATE VIRTUAL TABLE temp.by_video USING fanout(
  line,
  dir  = 'out/views',
  path = CASE WHEN fanout_is_long(fanout_field(line, ',', 2)) THEN fanout_field(line, ',', 2)
              ELSE '000000000000' END,
  compression = lzop
);
INSERT INTO by_video SELECT line FROM views;

SELECT path, rows FROM fanout_files ORDER BY path;
