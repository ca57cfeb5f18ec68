import { onTestFinished } from 'vitest';
import type { Relation, SourceSettings, Tuning } from '../../../src/config/settings.ts';
import type { Log } from '../../../src/log/log.ts';
import { openSource } from '../../../src/sources/open-source.ts';
import type { Condition, Shape, Source, SourceOptions } from '../../../src/sources/source.ts';
import { type MongoDatabase, mongoDatabase } from '../../stand/mongo.ts';
import { collector } from './collect.ts';

export const BY_ID = [{ column: '_id' }];

export interface Choices extends Partial<NonNullable<SourceSettings['mongo']>> {
  tls?: SourceSettings['tls'];
  statementTimeoutS?: number;
  log?: Log;
  signal?: AbortSignal;
}

export function optionsFor(url: string, choices: Choices = {}): SourceOptions {
  const { tls, statementTimeoutS = 0, log = () => {}, signal, ...mongo } = choices;
  const settings: SourceSettings = {
    engine: 'mongo',
    connection: { kind: 'url', url },
    params: {},
    tls,
    mongo: { json: 'relaxed', readConcern: 'server', noCursorTimeout: true, ...mongo },
  };
  return { settings, tuning: { statementTimeoutS } as Tuning, log, signal };
}

/** Closed when the test ends. */
export async function openMongo(url: string, choices?: Choices): Promise<Source> {
  const source = await openSource(optionsFor(url, choices));
  onTestFinished(() => source.close());
  return source;
}

export function relation(name = 'items'): Relation {
  return { kind: 'table', table: { name, quoted: true } };
}

/** A new database whose collection `items` has a document `{_id, n}` for each distinct id. */
export async function itemsWith(
  ids: readonly unknown[],
  collection: object = {},
  at?: MongoDatabase,
): Promise<MongoDatabase> {
  const database = at ?? (await mongoDatabase());
  onTestFinished(() => database.db.client.close());
  await database.db.createCollection('items', collection);
  const documents = ids.map((_id, n) => ({ _id, n }));
  if (ids.length > 0) await database.db.command({ insert: 'items', documents, ordered: false });
  return database;
}

export const upTo = (count: number): number[] => Array.from({ length: count }, (_, index) => index);

/** The `n` of each selected document, in the order of `_id`. */
export async function numbersOf(source: Source, shape: Shape, where: Condition[] = []): Promise<number[]> {
  const sink = collector();
  await source.read({ shape, where }, BY_ID, sink);
  return sink.rows.map(([, json]) => JSON.parse(json).n);
}
