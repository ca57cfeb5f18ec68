import { type ClientSession, type Db, type Document, MongoServerError, Timestamp } from 'mongodb';
import { RivetError } from '../../errors/rivet-error.ts';
import type { Key } from '../source.ts';
import { boundOf } from './filter.ts';

/** MongoDB 5.0, the first to read a snapshot outside a transaction. */
const snapshotWireVersion = 13;

/** A command would otherwise go to the primary, wherever the reads go. */
export function command(db: Db, body: Document): Promise<Document> {
  return db.command(body, { readPreference: db.readPreference });
}

export async function serverTime(db: Db): Promise<string> {
  return (await command(db, { hello: 1 })).localTime.toISOString().replace('Z', '000');
}

/** A moment that includes every write acknowledged so far. */
export async function clusterTime(db: Db): Promise<Timestamp> {
  const { operationTime, maxWireVersion } = await command(db, { hello: 1 });
  if (operationTime instanceof Timestamp && maxWireVersion >= snapshotWireVersion) return operationTime;
  throw new RivetError(
    'CONFIG_SOURCE_OPTION_UNSUPPORTED',
    '`mongo.read_concern: snapshot` needs a replica set or a sharded cluster, of MongoDB 5.0 or later. ' +
      'Use `read_concern: server` with this server.',
  );
}

/** WiredTiger makes the threads that serve clients write pages out when its cache cannot keep up. */
export async function cachePressure(db: Db): Promise<number | undefined> {
  try {
    const { wiredTiger } = await command(db, { serverStatus: 1, metrics: 0, locks: 0 });
    return wiredTiger?.cache?.['application threads page write from cache to disk count'];
  } catch (thrown) {
    if (thrown instanceof MongoServerError) return undefined;
    throw thrown;
  }
}

/** Runs on the collection, for its collation. `$facet` yields one document although none is read. */
export async function compareIds(db: Db, collection: string, left: Key, right: Key): Promise<number | undefined> {
  const operands = [boundOf(left), boundOf(right)];
  if (operands.includes(undefined)) return undefined;
  const pipeline = [
    { $match: { _id: { $in: [] } } },
    { $facet: { none: [{ $count: 'count' }] } },
    { $project: { order: { $cmp: operands.map((operand) => ({ $literal: operand?.value })) } } },
  ];
  return (await db.collection(collection).aggregate<{ order: number }>(pipeline).next())?.order;
}

/** Stops the session's operation in mid-flight, which a closed socket alone would not. */
export function killSession(db: Db, session: ClientSession): Promise<unknown> {
  return command(db, { killSessions: [session.id] });
}
