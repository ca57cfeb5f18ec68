import { randomUUID } from 'node:crypto';
import { RivetError } from '../../errors/rivet-error.ts';
import type { Log } from '../../log/log.ts';
import type { Lease } from '../database.ts';
import { Connection } from './connection.ts';
import { type Holder, isDead, thisProcess } from './holder.ts';
import type { Server } from './settings.ts';

export const leaseTable = `CREATE TABLE rivet_lease (
  export_name TEXT NOT NULL, source TEXT NOT NULL, token TEXT NOT NULL UNIQUE, scope TEXT, pid BIGINT NOT NULL,
  started TEXT, expires_at TIMESTAMPTZ NOT NULL, PRIMARY KEY (export_name, source))`;

// Every statement here is safe to repeat, and reads the server's clock alone.
const expiry = "clock_timestamp() + ? * interval '1 second'";
const take = `INSERT INTO rivet_lease AS held VALUES (?, ?, ?, ?, ?, ?, ${expiry})
  ON CONFLICT (export_name, source) DO UPDATE SET (token, scope, pid, started, expires_at) =
    (excluded.token, excluded.scope, excluded.pid, excluded.started, excluded.expires_at)
  WHERE held.expires_at < clock_timestamp() OR held.token IN (excluded.token, ?) RETURNING token`;
const renew = `UPDATE rivet_lease SET expires_at = ${expiry} WHERE token = ANY (string_to_array(?, ',')) RETURNING token`;

/** Leases as rows that expire. All are renewed over one connection, which no long write to the state can hold up. */
export class LeaseKeeper {
  readonly #connection: Connection;
  readonly #ttlS: number;
  readonly #log: Log;
  readonly #process = thisProcess();
  readonly #held = new Map<string, { exportName: string; loss: AbortController }>();
  #started: Promise<void> | undefined;
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(server: Server, ttlS: number, log: Log) {
    this.#connection = new Connection(server, Math.max((ttlS * 1000) / 3, 5000));
    this.#ttlS = ttlS;
    this.#log = log;
  }

  async tryLease(exportName: string, source: string): Promise<Lease | undefined> {
    this.#started ??= this.#start();
    await this.#started;
    const token = randomUUID();
    const [last] = await this.#connection.query<Holder & { token: string }>([
      'SELECT token, scope, pid, started FROM rivet_lease WHERE export_name = ? AND source = ?',
      exportName,
      source,
    ]);
    const { scope, pid, started } = this.#process;
    const dead = last && isDead(last, this.#process) ? last.token : null;
    const taken = await this.#connection.query([
      take,
      exportName,
      source,
      token,
      scope,
      pid,
      started,
      this.#ttlS,
      dead,
    ]);
    if (taken.length === 0) return undefined;
    const loss = new AbortController();
    this.#held.set(token, { exportName, loss });
    return {
      lost: loss.signal,
      confirm: async () => {
        if (!(await this.#renew([token])).has(token)) loss.abort(leaseLost(exportName));
        loss.signal.throwIfAborted();
      },
      release: () => this.#release([token]),
    };
  }

  async close(): Promise<void> {
    clearTimeout(this.#heartbeat);
    this.#heartbeat = undefined;
    await this.#release([...this.#held.keys()]);
    await this.#connection.close();
  }

  async #start(): Promise<void> {
    await this.#connection.query(['SELECT 1']).catch((cause: RivetError) => {
      this.#started = undefined;
      const message = `No lease was taken, as the second connection that renews leases did not open. ${cause.message}`;
      throw new RivetError('STATE_LEASE_KEEPER_UNAVAILABLE', message, { cause, transient: cause.transient });
    });
    this.#heartbeat = setTimeout(() => void this.#beat(), (this.#ttlS * 1000) / 3).unref();
  }

  async #beat(): Promise<void> {
    const tokens = [...this.#held.keys()];
    try {
      const kept = await this.#renew(tokens);
      for (const token of tokens) {
        const lease = this.#held.get(token);
        if (!kept.has(token)) lease?.loss.abort(leaseLost(lease.exportName));
      }
    } catch (thrown) {
      this.#log('warn', `Could not renew the leases, and will try again. ${RivetError.from(thrown).message}`);
    }
    this.#heartbeat?.refresh();
  }

  /** A lease that has expired is still its holder's until someone else takes it. */
  async #renew(tokens: readonly string[]): Promise<Set<string>> {
    if (tokens.length === 0) return new Set();
    const rows = await this.#connection.query<{ token: string }>([renew, this.#ttlS, tokens.join()]);
    return new Set(rows.map((row) => row.token));
  }

  async #release(tokens: readonly string[]): Promise<void> {
    const held = tokens.filter((token) => this.#held.delete(token));
    if (held.length === 0) return;
    await this.#connection
      .query(["DELETE FROM rivet_lease WHERE token = ANY (string_to_array(?, ','))", held.join()])
      .catch((error: RivetError) => {
        this.#log('warn', `Could not release a lease; it expires within ${this.#ttlS} s. ${error.message}`);
      });
  }
}

function leaseLost(exportName: string): RivetError {
  return new RivetError(
    'STATE_LEASE_LOST',
    `Export '${exportName}' lost its lease: this process did not renew it in time, and another took over. ` +
      'Retry. If it happens again, raise RIVET_STATE_LEASE_TTL_S.',
  );
}
