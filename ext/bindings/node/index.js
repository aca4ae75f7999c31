'use strict';

const path = require('node:path');

function getLoadablePath()
{
    return path.join(__dirname, 'fanout.so');
}

function load(db)
{
    if (typeof db?.loadExtension !== 'function') {
        throw new TypeError('cannot load sqlite-fanout: load() takes an open database that has ' +
                            'a loadExtension method, such as one of better-sqlite3');
    }
    db.loadExtension(getLoadablePath());
}

exports.getLoadablePath = getLoadablePath;
exports.load = load;
