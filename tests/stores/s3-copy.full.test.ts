import { expect, test } from 'vitest';
import { freshMinio } from './destinations.ts';
import { listed, MiB, open } from './open.ts';
import { StoreProxy } from './store-proxy.ts';

test('an object too large for one copy request moves in parts', async () => {
  const place = await freshMinio();
  const size = 513 * MiB + 4;
  const file = (await open(place)).upload('large file');
  const page = Buffer.alloc(MiB);
  for (let index = 0; index < 513; index++) await file.write([page.fill(`${index}.`)]);
  await file.write([Buffer.from('last')]);
  await file.publish();

  const proxy = await StoreProxy.before(place);
  const store = await open(place, { endpoint: proxy.endpoint });
  await store.move('large file', 'aside');
  expect(proxy.seen.flatMap(({ headers }) => headers['x-amz-copy-source-range'] ?? [])).toHaveLength(2);
  expect([await listed(store), (await store.stat('aside'))?.size]).toEqual([['aside'], size]);
  expect(`${await store.get('aside', { start: 512 * MiB - 4, end: 512 * MiB + 4 })}`).toBe('511.512.');
  expect(`${await store.get('aside', { start: size - 8, end: size })}`).toBe('512.last');
  await place.removeBucket();
});
