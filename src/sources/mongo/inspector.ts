import { type Db, MongoServerError } from 'mongodb';
import type { ServerFacts } from '../source.ts';
import { command } from './commands.ts';

/** `Inspector.server`. Only a user who may monitor the server learns its limit. */
export async function serverFacts(db: Db): Promise<ServerFacts> {
  const product = `MongoDB ${(await command(db, { buildInfo: 1 })).version}`;
  try {
    const { connections } = await command(db, { serverStatus: 1, metrics: 0, locks: 0, wiredTiger: 0 });
    return { product, maxConnections: connections && connections.current + connections.available };
  } catch (thrown) {
    if (thrown instanceof MongoServerError) return { product };
    throw thrown;
  }
}
