// run_sql.c through better-sqlite3.
'use strict';

const Database = require('better-sqlite3');

const [database, extension, setup, timed, each, count, finish, after] = process.argv.slice(2);
const db = new Database(database);
db.loadExtension(extension);
db.exec(setup);

const start = process.hrtime.bigint();
db.exec(timed);
if (each) {
    const statement = db.prepare(each);
    for (let n = 0n, end = BigInt(count); n < end; n++)
        statement.run({1 : n});
}
db.exec(finish);
console.log(`Run Time: real ${(Number(process.hrtime.bigint() - start) / 1e9).toFixed(6)}`);

db.exec(after);
db.close();
