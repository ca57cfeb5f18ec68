import { expect, test } from 'vitest';
import { initiate, mongoDatabaseAt, REPLICA_SET, startMongo } from '../../stand/mongo.ts';
import { createSite } from '../../stand/server.ts';
import { collector } from './collect.ts';
import { itemsWith, openMongo, relation, upTo } from './open.ts';

test('a read that prefers a secondary stays on one, of several', async () => {
  const sites = [createSite('mongo-0'), createSite('mongo-1'), createSite('mongo-2')] as const;
  const [first = 0, ...others] = await Promise.all(
    sites.map(async (site) => (await startMongo(site, ['--replSet', REPLICA_SET])).port),
  );
  await initiate(sites[0], [first, ...others]);
  const { db, url } = await itemsWith(upTo(2000), {}, mongoDatabaseAt(first, 'shop'));
  await db.command({ insert: 'marker', documents: [{}], writeConcern: { w: 3 } });
  await db.command({ profile: 2 });
  const source = await openMongo(`${url}?replicaSet=${REPLICA_SET}&readPreference=secondary`);
  const sink = collector(50);
  await source.read({ shape: await source.describe(relation(), []), where: [] }, [], sink);
  expect(new Set(sink.rows.map(([id]) => id)).size).toBe(2000);
  expect(await db.collection('system.profile').countDocuments({ ns: 'shop.items' })).toBe(0);
});
