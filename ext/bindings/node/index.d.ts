/** A connection that loads extensions synchronously, such as one of better-sqlite3. */
export interface Database {
    loadExtension(path: string): unknown;
}

/** Returns the absolute path of the extension, for any SQLite binding or the shell. */
export function getLoadablePath(): string;

/** Loads the extension into a connection. */
export function load(db: Database): void;
