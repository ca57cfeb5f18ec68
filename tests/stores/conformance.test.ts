import { createHash, randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Store } from '../../src/stores/store.ts';
import { Random } from '../harness/random.ts';
import { scratchFolder } from '../stand/stand.ts';
import { destinations, type Place, type TestDestination } from './destinations.ts';
import { listed, MiB, open, upload } from './open.ts';

/** Opt-in: it signs in with GOOGLE_APPLICATION_CREDENTIALS, and leaves its files under `rivet-conformance/`. */
function realGcs(bucket: string): TestDestination {
  const fresh = async (): Promise<Place> => {
    const prefix = `rivet-conformance/${randomUUID()}/`;
    const download = async (): Promise<string> => {
      const { Storage, TransferManager } = await import('@google-cloud/storage');
      const folder = scratchFolder('download');
      await new TransferManager(new Storage().bucket(bucket)).downloadManyFiles(prefix, { prefix: folder });
      return join(folder, prefix);
    };
    return { config: { type: 'gcs', bucket, prefix }, env: {}, download };
  };
  return { name: 'GCS', fresh };
}

const realBucket = process.env.RIVET_TEST_GCS_BUCKET;
const bytesOf = (text: string): Buffer => Buffer.from(text);
const textAt = async (store: Store, path: string) => (await store.get(path))?.toString();
const noise = new Random('conformance').bytes(17 * MiB + 3);

describe.each([...destinations, ...(realBucket ? [realGcs(realBucket)] : [])])('$name', ({ fresh }) => {
  const filled = async (...paths: string[]): Promise<Store> => {
    const store = await open(await fresh());
    for (const path of paths) await store.put(path, bytesOf(path));
    return store;
  };

  test('an empty store answers every question with nothing', async () => {
    const store = await filled();
    expect(await store.get('a/b')).toBeUndefined();
    expect(await store.get('a/b', { start: 1, end: 2 })).toBeUndefined();
    expect(await store.get('a/b', { start: 0, end: 0 })).toBeUndefined();
    expect(await store.stat('a/b')).toBeUndefined();
    await store.remove('a/b');
    await store.move('a/b', 'c/d');
    await store.discardUploads('a/');
    expect([await listed(store), await store.folders('')]).toEqual([[], []]);
    await store.close();
  });

  test('put replaces a file, create does not, and remove frees its path', async () => {
    const store = await filled('m.json');
    await store.put('m.json', bytesOf('second'));
    expect(await store.create('m.json', bytesOf('third'))).toBe(false);
    expect(await textAt(store, 'm.json')).toBe('second');
    await store.remove('m.json');
    expect(await store.create('m.json', bytesOf(''))).toBe(true);
    expect(await textAt(store, 'm.json')).toBe('');
    expect(await store.get('m.json', { start: 0, end: 4 })).toEqual(Buffer.of());
  });

  test('of 16 racing creates exactly one wins, and its bytes stay', async () => {
    const store = await filled();
    for (const path of ['_commits/1.json', '_commits/2.json', '_commits/3.json']) {
      const won = await Promise.all(Array.from({ length: 16 }, (_, racer) => store.create(path, bytesOf(`${racer}`))));
      expect(won.filter(Boolean)).toHaveLength(1);
      expect(await textAt(store, path)).toBe(`${won.indexOf(true)}`);
    }
  });

  test('a range is clipped to the file', async () => {
    const store = await filled('0123456789');
    const ranges = [
      [0, 1],
      [3, 7],
      [0, 10],
      [8, 99],
      [10, 12],
      [50, 60],
      [4, 4],
    ] as const;
    for (const [start, end] of ranges) {
      expect((await store.get('0123456789', { start, end }))?.toString()).toBe('0123456789'.slice(start, end));
    }
  });

  test.for([
    { size: 0, budget: 64 },
    { size: 0, budget: 0 },
    { size: 1, budget: 0 },
    { size: 2 * MiB, budget: 2 },
    { size: 8 * MiB, budget: 0 },
    { size: noise.length, budget: 10 },
  ])('an upload of $size bytes under a budget of $budget MB arrives whole', async ({ size, budget }) => {
    const place = await fresh();
    const store = await open(place, { oneshot_budget_mb: budget });
    const bytes = noise.subarray(0, size);
    await upload(store, 'data/part.parquet', bytes);
    expect(readFileSync(join(await place.download(), 'data/part.parquet')).equals(bytes)).toBe(true);
    const md5 = createHash('md5').update(bytes).digest('base64');
    expect({ md5, ...(await store.stat('data/part.parquet')) }).toEqual({ path: 'data/part.parquet', size, md5 });
  });

  test('an upload is out of sight until it is published, and for good once it is discarded', async () => {
    const store = await open(await fresh(), { oneshot_budget_mb: 0 });
    const [kept, dropped] = [store.upload('kept'), store.upload('dropped')];
    for (const file of [kept, dropped]) await file.write([noise.subarray(0, 8 * MiB + 1)]);
    expect([await listed(store), await store.stat('kept')]).toEqual([[], undefined]);
    await dropped.discard();
    await kept.publish();
    await kept.discard();
    expect(await listed(store)).toEqual(['kept']);
  });

  test('discardUploads spares published files and the uploads of live writers', async () => {
    const store = await open(await fresh(), { oneshot_budget_mb: 0 });
    await store.put('data/dead_0', bytesOf('published'));
    const live = store.upload('data/live_0');
    await live.write([bytesOf('live')]);
    await store.discardUploads('data/dead_');
    await store.discardUploads('data/', (path) => path !== 'data/live_0');
    await live.publish();
    expect(await listed(store)).toEqual(['data/dead_0', 'data/live_0']);
  });

  test('a listing takes any prefix of a path, and folders names one level', async () => {
    const store = await filled('.probe', 'a', 'ab/1', 'ab/c/2', 'ab/cd', 'ac/3', 'b/a');
    expect(await listed(store)).toEqual(['.probe', 'a', 'ab/1', 'ab/c/2', 'ab/cd', 'ac/3', 'b/a']);
    expect(await listed(store, 'a')).toEqual(['a', 'ab/1', 'ab/c/2', 'ab/cd', 'ac/3']);
    expect(await listed(store, 'ab/c')).toEqual(['ab/c/2', 'ab/cd']);
    expect(await listed(store, 'ab/c/')).toEqual(['ab/c/2']);
    expect((await store.folders('')).sort()).toEqual(['ab', 'ac', 'b']);
    expect(await store.folders('ab/')).toEqual(['c']);
    expect([await store.stat('ab'), await store.get('ab')]).toEqual([undefined, undefined]);
  });

  test('a listing of over 1,000 files and folders is complete', async () => {
    const store = await filled();
    const names = Array.from({ length: 1010 }, (_, index) => `${10_000 + index}`);
    for (let start = 0; start < names.length; start += 16) {
      await Promise.all(names.slice(start, start + 16).map((name) => store.put(`${name}/f`, bytesOf('x'))));
    }
    expect(await listed(store)).toEqual(names.map((name) => `${name}/f`));
    expect((await store.folders('')).sort()).toEqual(names);
  });

  test('a move can be repeated, also from half-way', async () => {
    const store = await filled('half', '_quarantine/r/half.aside');
    await upload(store, 'large', noise.subarray(0, 3 * MiB));
    for (const name of ['large', 'half', 'large']) await store.move(name, `_quarantine/r/${name}.aside`);
    expect(await listed(store)).toEqual(['_quarantine/r/half.aside', '_quarantine/r/large.aside']);
    expect(await textAt(store, '_quarantine/r/half.aside')).toBe('half');
    expect((await store.get('_quarantine/r/large.aside'))?.equals(noise.subarray(0, 3 * MiB))).toBe(true);
  });

  test.for(['a b', 'day=2024-01-31', '100%', 'a%20b', 'a#1', 'größe-日本-🦀', "a+b&c?d'<e>", 'a:b'])(
    'the name %s is kept as it is',
    async (name) => {
      const place = await fresh();
      const store = await open(place, { oneshot_budget_mb: 0 });
      const [put, uploaded, moved] = [`${name}/${name}.1`, `${name}/${name}.2`, `${name}/${name}.3`];
      await store.create(put, bytesOf('put'));
      await upload(store, uploaded, bytesOf('uploaded'));
      await store.move(uploaded, moved);
      expect(await listed(store, `${name}/${name}`)).toEqual([put, moved]);
      expect([await store.folders(''), await textAt(store, put)]).toEqual([[name], 'put']);
      expect(readFileSync(join(await place.download(), moved), 'utf8')).toBe('uploaded');
    },
  );

  test('a path cannot lead out of the store', async () => {
    await expect((await filled()).get('a/../../b')).rejects.toMatchObject({ code: 'RIVET_CONFIG_PATH_UNSAFE' });
  });
});
