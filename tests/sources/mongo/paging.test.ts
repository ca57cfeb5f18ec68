import { BSON } from 'mongodb';
import { expect, test } from 'vitest';
import { keyOf } from '../../../src/sources/mongo/key.ts';
import type { Condition, Key, Shape, Source } from '../../../src/sources/source.ts';
import { Random } from '../../harness/random.ts';
import { collector } from './collect.ts';
import { BY_ID, itemsWith, numbersOf, openMongo, relation, upTo } from './open.ts';
import { mixedIds, randomScalar } from './values.ts';

const clustered = { clusteredIndex: { key: { _id: 1 }, unique: true } };
const bound = (op: '<' | '<=' | '>' | '>=', key: Key): Condition => ({ kind: 'compare', terms: BY_ID, op, key });

async function opened(url: string): Promise<[Source, Shape]> {
  const source = await openMongo(url);
  return [source, await source.describe(relation(), [])];
}

/** As the runner pages: find the page's end, then read up to it. */
async function pagesOf(source: Source, shape: Shape, size: number): Promise<{ end?: Key; numbers: number[] }[]> {
  const pages = [];
  for (let where: Condition[] = []; ; ) {
    const end = await source.edge({ shape, where }, BY_ID, 'lowest', size - 1);
    pages.push({ end, numbers: await numbersOf(source, shape, end ? [...where, bound('<=', end)] : where) });
    if (!end) return pages;
    where = [bound('>', end)];
  }
}

test.each([
  ['every type of _id', mixedIds, {}],
  ['every type in a clustered collection', mixedIds, clustered],
  [
    'a collation in a clustered collection',
    [1, 'a', 'B', 'c', { k: 'a' }, { k: 'B' }],
    { ...clustered, collation: { locale: 'en' } },
  ],
  ['a decimal NaN', [null, BSON.Decimal128.fromString('NaN'), -1, 'a'], {}],
  [
    'a collation',
    [9, '2', '10', 'a', 'B', 'c', { k: 'a' }, { k: 'B' }],
    { collation: { locale: 'en', strength: 2, numericOrdering: true } },
  ],
])('H-111 pages over %s hold each document once, and every bound follows the index', async (_, ids, collection) => {
  const [source, shape] = await opened((await itemsWith(ids, collection)).url);
  const all = upTo(ids.length);
  expect((await pagesOf(source, shape, 3)).flatMap(({ numbers }) => numbers)).toEqual(all);
  const pages = await pagesOf(source, shape, 1);
  expect(pages.map(({ numbers }) => numbers)).toEqual([...all.map((n) => [n]), []]);
  const keys = pages.flatMap(({ end }) => (end ? [end] : []));
  for (const [n, key] of keys.entries()) {
    expect(await numbersOf(source, shape, [bound('<', key)])).toEqual(all.slice(0, n));
    expect(await numbersOf(source, shape, [bound('>=', key)])).toEqual(all.slice(n));
    expect(await source.edge({ shape, where: [bound('<', key)] }, BY_ID, 'highest')).toEqual(keys[n - 1]);
    const previous = keys[n - 1] ?? key;
    expect(await source.compare(shape, BY_ID, key, previous)).toBe(Math.min(n, 1));
    expect(await source.compare(shape, BY_ID, previous, key)).toBe(0 - Math.min(n, 1));
  }
});

test.each([{}, clustered])(
  'H-111 pages over random _id values follow a plain scan of the index %j',
  async (collection) => {
    const random = new Random('mongo ids');
    const id = (): unknown =>
      random.pick([
        randomScalar(random),
        new Map([
          ['9', randomScalar(random)],
          ['1', [randomScalar(random)]],
        ]),
      ]);
    const [source, shape] = await opened((await itemsWith(upTo(300).map(id), collection)).url);
    const scan = await numbersOf(source, shape);
    expect(scan.length).toBeGreaterThan(200);
    expect((await pagesOf(source, shape, 2)).flatMap(({ numbers }) => numbers)).toEqual(scan);
  },
);

test('a page costs the server its own keys, and finding its end reads no document', async () => {
  const { url, db } = await itemsWith(upTo(2000));
  const [source, shape] = await opened(url);
  await db.command({ profile: 2 });
  await pagesOf(source, shape, 100);
  const sum = (field: string) => ({ $sum: `$${field}` });
  const totals = { _id: null, keys: sum('keysExamined'), documents: sum('docsExamined') };
  const cost = await db
    .collection('system.profile')
    .aggregate([{ $group: totals }])
    .next();
  expect(cost?.documents).toBe(2000);
  expect(cost?.keys).toBeLessThan(4100);
});

test.each(['', 'garbage', '{"$oid":"zz"}', '[1]', 'bson:', 'bson:105f696400ff', 'bson:995f696400'])(
  'H-112 the key %j does not compare, and bounds no read',
  async (text) => {
    const [source, shape] = await opened((await itemsWith([])).url);
    expect(await source.compare(shape, BY_ID, [text], ['"a"'])).toBeUndefined();
    await expect(numbersOf(source, shape, [bound('>', [text])])).rejects.toMatchObject({
      code: 'RIVET_STATE_CURSOR_INCOMPARABLE',
    });
  },
);

test('an _id that the driver would alter is refused as a bound', () => {
  const farDate = Buffer.from('12000000095f696400ffffffffffffff7f00', 'hex');
  expect(() => keyOf(farDate)).toThrow(expect.objectContaining({ code: 'RIVET_SOURCE_KEYSET_KEY_UNORDERED' }));
});

test('a view is read whole, with a NULL where it has no _id, and cannot be paged', async () => {
  const { url, db } = await itemsWith([7]);
  await db.createCollection('bare', { viewOn: 'items', pipeline: [{ $unset: '_id' }] });
  const source = await openMongo(url);
  const selection = { shape: await source.describe(relation('bare'), []), where: [] };
  const sink = collector();
  await source.read(selection, [], sink);
  expect([sink.rows, await source.estimate(selection)]).toEqual([[[null, '{"n":0}']], {}]);
  await expect(source.edge(selection, BY_ID, 'lowest')).rejects.toMatchObject({
    code: 'RIVET_PLAN_CHUNK_KEY_UNUSABLE',
  });
});

test('H-110 a collection that is dropped between pages is not taken for an empty one', async () => {
  const { url, db } = await itemsWith([1]);
  const [source, shape] = await opened(url);
  await db.dropCollection('items');
  await expect(numbersOf(source, shape)).rejects.toMatchObject({ code: 'RIVET_SOURCE_COLLECTION_NOT_FOUND' });
});
