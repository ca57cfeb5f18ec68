import pg from 'pg';
import { RivetError } from '../../errors/rivet-error.ts';
import type { Statement } from '../database.ts';
import { stateError, transientCauseOf } from './errors.ts';
import type { Server } from './settings.ts';

export type Query = <Row>(statement: Statement) => Promise<Row[]>;

const connectTimeoutMs = 10_000;
const { INT8, NUMERIC } = pg.types.builtins;
const types: pg.CustomTypesConfig = {
  getTypeParser: (oid: number) => (oid === INT8 || oid === NUMERIC ? Number : pg.types.getTypeParser(oid)),
};

// Nothing outlives a transaction, which is all that a pooler promises. The idle limit frees the row locks of a
// process that was paused in the middle of one.
const begin = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '30s';
  SET LOCAL idle_in_transaction_session_timeout = '20s';
  SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`;

/** One connection that takes calls in turn, and opens again after it has dropped. */
export class Connection {
  readonly #server: Server;
  readonly #timeoutMs: number;
  #client: pg.Client | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #closed = false;

  /** After `timeoutMs` without an answer, the connection counts as dropped. */
  constructor(server: Server, timeoutMs: number) {
    this.#server = server;
    this.#timeoutMs = timeoutMs;
  }

  /** The statement must be safe to repeat: it is sent again if the connection drops under it. */
  query<Row>(statement: Statement): Promise<Row[]> {
    return this.#inTurn(() => this.#reconnecting((client) => run<Row>(client, statement)));
  }

  /** `work` starts over if the connection drops before COMMIT is sent. After that, the outcome is unknown: it fails. */
  transaction<T>(work: (query: Query) => Promise<T>): Promise<T> {
    return this.#inTurn(async () => {
      const [client, result] = await this.#reconnecting(async (client) => {
        await client.query(begin);
        return [client, await work((statement) => run(client, statement))] as const;
      });
      await client.query('COMMIT');
      return result;
    });
  }

  async close(): Promise<void> {
    await this.#inTurn(() => this.#disconnect());
    this.#closed = true;
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(work).catch(async (thrown: unknown) => {
      // Rolls back whatever was open, and leaves no late answer for the next call.
      await this.#disconnect();
      throw stateError(this.#server.name, thrown);
    });
    this.#queue = Promise.allSettled([result]);
    return result;
  }

  async #reconnecting<T>(work: (client: pg.Client) => Promise<T>): Promise<T> {
    const client = this.#client ?? (await this.#connect());
    try {
      return await work(client);
    } catch (thrown) {
      if (transientCauseOf(thrown) !== 'connection') throw thrown;
      await this.#disconnect();
      return work(await this.#connect());
    }
  }

  async #connect(): Promise<pg.Client> {
    if (this.#closed) throw new RivetError('STATE_BACKEND_FAILED', `The state ${this.#server.name} is already closed.`);
    let failure: unknown;
    for (const route of this.#server.routes) {
      const client = new pg.Client({
        ...route,
        types,
        application_name: 'rivet-state',
        keepAlive: true,
        connectionTimeoutMillis: connectTimeoutMs,
        query_timeout: this.#timeoutMs,
      });
      client.on('error', () => {
        if (this.#client === client) void this.#disconnect();
      });
      try {
        await client.connect();
        this.#client = client;
        return client;
      } catch (thrown) {
        client.connection.stream.destroy();
        failure = thrown;
      }
    }
    throw failure;
  }

  async #disconnect(): Promise<void> {
    const client = this.#client;
    if (!client) return;
    this.#client = undefined;
    // A server that has fallen silent never answers the goodbye.
    const patience = setTimeout(() => client.connection.stream.destroy(), 1000);
    await client.end();
    clearTimeout(patience);
  }
}

async function run<Row>(client: pg.Client, [sql, ...parameters]: Statement): Promise<Row[]> {
  let count = 0;
  const numbered = sql.replace(/'[^']*'|"[^"]*"|\?/g, (token) => (token === '?' ? `$${++count}` : token));
  return (await client.query(numbered, parameters)).rows;
}
