import { existsSync, statSync } from 'node:fs';
import type { Statement } from '../database.ts';
import type { Inspectable } from '../migrate.ts';
import { Connection } from './connection.ts';
import { classed, whenFree } from './errors.ts';

/**
 * Reads a state file and leaves no trace. A plain read-only connection would create the `-wal` and `-shm` files:
 * that fails in a read-only directory, and elsewhere can leave files that the state's owner may not write.
 * So a file that no writer has open is read without locks, and read again if it changed meanwhile.
 */
export class FileReader implements Inspectable {
  readonly name: string;
  #open: { connection: Connection; stamp: string } | undefined;

  constructor(path: string) {
    this.name = path;
  }

  query<Row>(statement: Statement): Promise<Row[]> {
    return this.#read((connection) => connection.query<Row>(statement));
  }

  tables(): Promise<string[]> {
    return this.#read((connection) => connection.tables());
  }

  async close(): Promise<void> {
    this.#open?.connection.close();
  }

  #read<T>(read: (connection: Connection) => Promise<T>): Promise<T> {
    return classed(this.name, async () => {
      for (;;) {
        const stamp = this.#stamp();
        const [result] = await Promise.allSettled([whenFree(() => read(this.#connect(stamp)))]);
        if (this.#stamp() !== stamp) continue;
        if (result.status === 'rejected') throw result.reason;
        return result.value;
      }
    });
  }

  #stamp(): string {
    const file = statSync(this.name, { bigint: true, throwIfNoEntry: false });
    if (!file) return 'absent';
    return existsSync(`${this.name}-wal`) ? 'in use' : `${file.ino} ${file.size} ${file.ctimeNs}`;
  }

  #connect(stamp: string): Connection {
    if (this.#open?.stamp !== stamp) {
      const mode = stamp === 'absent' ? 'mode=memory' : stamp === 'in use' ? 'mode=ro' : 'immutable=1';
      const connection = new Connection(this.name, mode);
      this.#open?.connection.close();
      this.#open = { connection, stamp };
    }
    return this.#open.connection;
  }
}
