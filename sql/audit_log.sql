-- A TEMP trigger logs each change of a balance to one file a day. A change that is rolled back is
-- not logged. The table and the trigger last as long as the connection: make them in each one.

CREATE TABLE accounts(id INTEGER PRIMARY KEY, balance INTEGER);
INSERT INTO accounts VALUES (1, 100), (2, 50);

CREATE VIRTUAL TABLE temp.audit USING fanout(
  at, account, change JSON,
  dir       = 'out/audit',
  path      = date(at) || '.jsonl',
  if_exists = append
);
CREATE TEMP TRIGGER log_balance AFTER UPDATE OF balance ON accounts BEGIN
  INSERT INTO audit
  VALUES (datetime('now'), new.id, json_object('from', old.balance, 'to', new.balance));
END;

BEGIN;
UPDATE accounts SET balance = balance - 30 WHERE id = 1;
UPDATE accounts SET balance = balance + 30 WHERE id = 2;
COMMIT;

BEGIN;
UPDATE accounts SET balance = 0;
ROLLBACK;

SELECT path, rows FROM fanout_files ORDER BY path;
