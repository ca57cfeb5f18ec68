import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import type Database from 'libsql';
import type { SqlValue, Statement } from '../database.ts';
import type { Inspectable } from '../migrate.ts';
import { hasSpareDescriptors } from './errors.ts';

/** Required, not imported: to import a CommonJS package, Node first scans its source, which delays every run. */
const Driver: typeof Database = createRequire(import.meta.url)('libsql');

/** `immutable` takes no lock and creates no side file; it is sound only while nobody writes. */
type OpenMode = 'mode=rwc' | 'mode=ro' | 'immutable=1' | 'mode=memory';

/** One SQLite connection. It never waits for a lock, and throws the driver's own errors. */
export class Connection implements Inspectable {
  readonly name: string;
  readonly #database: Database.Database;
  // The driver frees a statement only when it is collected, and one that met a lock keeps the connection's
  // transaction open until it runs again. So each is prepared once.
  readonly #prepared = new Map<string, Database.Statement<unknown[]>>();

  constructor(path: string, mode: OpenMode) {
    // The driver's first open starts a runtime, and aborts the process if that gets no descriptors.
    if (!hasSpareDescriptors()) throw new Error('too many open files');
    this.name = path;
    this.#database = new Driver(mode === 'mode=memory' ? ':memory:' : `${pathToFileURL(path).href}?${mode}`);
  }

  exec(sql: string): void {
    this.#database.exec(sql);
  }

  run<Row>([sql, ...parameters]: Statement): Row[] {
    const statement = this.#prepared.get(sql) ?? this.#database.prepare<unknown[]>(sql);
    this.#prepared.set(sql, statement);
    return statement.all(parameters.map(bindable)) as Row[];
  }

  async query<Row>(statement: Statement): Promise<Row[]> {
    return this.run(statement);
  }

  async tables(): Promise<string[]> {
    const sql = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'";
    return this.run<{ name: string }>([sql]).map((table) => table.name);
  }

  write(statements: readonly Statement[]): void {
    this.exec('BEGIN IMMEDIATE');
    try {
      for (const statement of statements) this.run(statement);
      this.exec('COMMIT');
    } finally {
      this.rollBack();
    }
  }

  /** Ends the transaction, if one is still open. */
  rollBack(): void {
    if (this.#database.inTransaction) this.exec('ROLLBACK');
  }

  close(): void {
    this.#prepared.clear();
    if (this.#database.open) this.#database.close();
  }
}

/** The driver binds every number as a float, which a TEXT column would keep as `5.0`. */
function bindable(value: SqlValue): SqlValue | bigint {
  if (typeof value === 'string' && value.includes('\0')) throw new Error('text cannot hold a NUL character');
  return typeof value === 'number' && Number.isSafeInteger(value) ? BigInt(value) : value;
}
