-- Each BLOB to a file of its own. fanout_escape makes a safe name of whatever users typed.

CREATE TABLE attachments(owner TEXT, name TEXT, data BLOB, PRIMARY KEY (owner, name));
INSERT INTO attachments VALUES
  ('ana', 'logo.png', x'89504E470D0A1A0A'),
  ('ana', 'empty.txt', x''),
  ('bo', '../notes 1/2.txt', CAST('not outside the folder' AS BLOB));

CREATE VIRTUAL TABLE temp.unpacked USING fanout(
  like    = attachments,
  dir     = 'out/attachments',
  path    = fanout_escape(owner) || '/' || fanout_escape(name),
  exclude = (owner, name),
  format  = raw
);
INSERT INTO unpacked SELECT * FROM attachments;

SELECT path, bytes FROM fanout_files ORDER BY path;
