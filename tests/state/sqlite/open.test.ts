import {
  chmodSync,
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import type { Statement } from '../../../src/state/database.ts';
import { openState } from '../../../src/state/open-state.ts';
import { otherProcess } from '../other-process.ts';
import { SqliteSite, V1, V2 } from '../sites.ts';

const items = 'SELECT * FROM rivet_item';

/** The main file alone, as a backup job would copy it, open to any user. */
async function copiedState(): Promise<SqliteSite> {
  const [original, copy] = [new SqliteSite(), new SqliteSite()];
  await original.seed();
  copyFileSync(original.file, copy.file);
  chmodSync(copy.file, 0o666);
  onTestFinished(() => chmodSync(copy.directory, 0o777));
  return copy;
}

function leaseFile(site: SqliteSite): string {
  return join(site.directory, readdirSync(site.directory).find((name) => name.includes('.lease-orders-')) ?? 'none');
}

test('commits go through a write-ahead log and are synced', async () => {
  const state = await new SqliteSite().open();
  expect(await state.query(['SELECT * FROM pragma_journal_mode, pragma_synchronous'])).toEqual([
    { journal_mode: 'wal', synchronous: 2 },
  ]);
});

test.each([
  ['file', (site: SqliteSite) => chmodSync(site.file, 0o444)],
  ['directory', (site: SqliteSite) => chmodSync(site.directory, 0o555)],
])('H-089 a read-only %s refuses a writer at once, and serves a reader without a trace', async (_, protect) => {
  const site = await copiedState();
  protect(site);
  const before = await site.contents();
  const user = await otherProcess();
  expect((await user.ask({ ...site.options(), unprivileged: true })).error).toMatchObject({
    code: 'RIVET_STATE_NOT_WRITABLE',
    exit_code: 1,
  });
  expect(await user.ask({ ...site.options(V1, 'read'), query: items })).toMatchObject({
    rows: [{ name: 'a', amount: 21 }],
  });
  expect(await site.contents()).toEqual(before);
});

test('H-089 a read-only lease file is refused by name, not taken without a lock', async () => {
  const site = await copiedState();
  const state = await site.open();
  await (await state.tryLease('orders', 'source'))?.release();
  chmodSync(leaseFile(site), 0o444);
  const { error } = await (await otherProcess()).ask({ ...site.options(), unprivileged: true, lease: 'orders' });
  expect(error).toMatchObject({ code: 'RIVET_STATE_NOT_WRITABLE', message: expect.stringContaining(leaseFile(site)) });
});

test('a reader sees what a killed writer left in the write-ahead log', async () => {
  const site = new SqliteSite();
  const writer = await otherProcess();
  await writer.ask({ ...site.options(), query: "INSERT INTO rivet_item VALUES ('a', 1)" });
  await writer.kill();
  const before = await site.contents();
  expect(await (await site.open(V1, 'read')).query([items])).toEqual([{ name: 'a', amount: 1 }]);
  expect(await site.contents()).toEqual(before);
});

test('a write waits for the lock of another process', async () => {
  const site = new SqliteSite();
  const [state, rival] = await Promise.all([site.open(), otherProcess()]);
  await rival.ask({ ...site.options(), query: 'BEGIN IMMEDIATE' });
  const written = state.write([["INSERT INTO rivet_item VALUES ('a', 1)"]]);
  expect(await state.query([items])).toEqual([]);
  await rival.kill();
  await written;
  expect(await state.query([items])).toHaveLength(1);
});

test('a statement that met a lock leaves no transaction open behind it', async () => {
  const site = new SqliteSite();
  const [state, rival] = await Promise.all([site.open(), otherProcess()]);
  await rival.ask({ ...site.options(), query: 'BEGIN IMMEDIATE' });
  await Promise.all([state.query(["INSERT INTO rivet_item VALUES ('a', 1)"]), rival.kill()]);
  expect(await (await site.open()).query([items])).toHaveLength(1);
});

test('a holder whose lease file was deleted learns that it has lost the lease', async () => {
  const site = new SqliteSite();
  const lease = await (await site.open()).tryLease('orders', 'source');
  rmSync(leaseFile(site));
  await expect(lease?.confirm()).rejects.toMatchObject({ code: 'RIVET_STATE_LEASE_LOST' });
  expect(lease?.lost.aborted).toBe(true);
});

test.each([
  ['not a database', () => Buffer.from('not a database, '.repeat(100))],
  ['cut short', (bytes: Buffer) => bytes.subarray(0, 5000)],
  ['overwritten after its header', (bytes: Buffer) => bytes.fill(0xee, 100)],
])('a file that is %s is called corrupt and left as it is', async (_, damage) => {
  const site = await copiedState();
  writeFileSync(site.file, damage(readFileSync(site.file)));
  const before = await site.contents();
  for (const access of ['read', 'write'] as const) {
    await expect(site.open(V1, access)).rejects.toMatchObject({ code: 'RIVET_STATE_FILE_CORRUPT', exitCode: 1 });
  }
  expect(await site.contents()).toEqual(before);
});

test("an application's database is refused", async () => {
  const site = new SqliteSite();
  await site.execute('PRAGMA journal_mode = WAL; CREATE TABLE customers (id INTEGER)');
  const before = await site.contents();
  await expect(site.open()).rejects.toMatchObject({
    code: 'RIVET_STATE_FOREIGN',
    message: expect.stringContaining('customers'),
  });
  expect(await site.contents()).toEqual(before);
});

test('a directory with URI and SQL characters in its name holds the state and its backup', async () => {
  const directory = join(new SqliteSite().directory, "it's ?#%41 é");
  mkdirSync(directory);
  for (const migrations of [V1, V2])
    await (await openState({ directory, access: 'write', log() {}, env: {}, migrations })).close();
  expect(readdirSync(directory)).toEqual(expect.arrayContaining(['.rivet_state.db', expect.stringMatching(/\.bak$/)]));
});

test('H-094 when the backup cannot be written the state is not migrated', async () => {
  const site = await copiedState();
  const before = readFileSync(site.file);
  mkdirSync(`${site.file}.bak.tmp`);
  await expect(site.open(V2)).rejects.toMatchObject({ code: 'RIVET_STATE_BACKUP_FAILED', exitCode: 1 });
  expect(readFileSync(site.file)).toEqual(before);
  expect(await (await site.open(V1)).query([items])).toEqual([{ name: 'a', amount: 21 }]);
});

test('H-102 vacuum shrinks the file beside a live run, and neither fails', async () => {
  const site = new SqliteSite();
  const [state, run] = await Promise.all([site.open(), otherProcess()]);
  const add = (index: number): Statement => ['INSERT INTO rivet_item VALUES (?, 0)', `${index}`.padEnd(1000, 'x')];
  await state.write(Array.from({ length: 2000 }, (_, index) => add(index)));
  await state.write([['DELETE FROM rivet_item']]);
  const errand = (name: number) => ({
    ...site.options(),
    lease: 'orders',
    query: `INSERT INTO rivet_item VALUES ('${name}', 1)`,
  });
  const live = (async () => {
    for (let name = 0; name < 20; name++) expect((await run.ask(errand(name))).error).toBeUndefined();
  })();
  const sizes = await state.vacuum();
  await live;
  expect(sizes?.before).toBeGreaterThan(2_000_000);
  expect(Math.max(sizes?.after ?? Number.NaN, statSync(site.file).size)).toBeLessThan(400_000);
  expect(await state.query([items])).toHaveLength(20);
});
