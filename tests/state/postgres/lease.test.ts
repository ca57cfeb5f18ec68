import { once } from 'node:events';
import { expect, test, vi } from 'vitest';
import { otherProcess } from '../other-process.ts';
import { PostgresSite } from '../sites.ts';

const patience = { timeout: 60_000 };
const expire = "UPDATE rivet_lease SET expires_at = now() - interval '1 second'";

test('H-097 a dead holder on another host, or in another container of the same name, is replaced only on expiry', async () => {
  const site = await PostgresSite.create();
  const holder = await otherProcess();
  await holder.ask({ ...site.options(), lease: 'orders' });
  await holder.kill();
  await site.execute("UPDATE rivet_lease SET scope = scope || ' elsewhere'");
  const state = await site.open();
  expect(await state.tryLease('orders', 'source')).toBeUndefined();
  await site.execute(expire);
  expect(await state.tryLease('orders', 'source')).toBeDefined();
});

test.runIf(process.platform === 'linux')(
  'H-097 a dead holder is not mistaken for the process that now has its pid',
  async () => {
    const site = await PostgresSite.create();
    const holder = await otherProcess();
    await holder.ask({ ...site.options(), lease: 'orders' });
    await holder.kill();
    await site.execute(`UPDATE rivet_lease SET pid = ${process.pid}`);
    expect(await (await site.open()).tryLease('orders', 'source')).toBeDefined();
  },
);

test('H-097 the heartbeat keeps every lease past its lifetime, by the clock of the server', async () => {
  const site = await PostgresSite.create();
  site.env.RIVET_STATE_LEASE_TTL_S = '1';
  const state = await site.open();
  await Promise.all(['a', 'b'].map((name) => state.tryLease(name, 'source')));
  const [first] = await site.database.query('SELECT max(expires_at) AS expiry FROM rivet_lease');
  const renewed =
    "SELECT FROM rivet_lease WHERE expires_at BETWEEN $1::timestamptz + '1s' AND clock_timestamp() + '1s'";
  await vi.waitFor(async () => expect(await site.database.query(renewed, [first?.expiry])).toHaveLength(2), patience);
});

test('a holder that was paused past its lifetime is replaced, and learns so when it wakes', async () => {
  const site = await PostgresSite.create();
  const holder = await otherProcess();
  await holder.ask({ ...site.options(), env: { ...site.env, RIVET_STATE_LEASE_TTL_S: '1' }, lease: 'orders' });
  holder.child.kill('SIGSTOP');
  const state = await site.open();
  const successor = await vi.waitUntil(() => state.tryLease('orders', 'source'), patience);
  holder.child.kill('SIGCONT');
  expect(await once(holder.child, 'message')).toContainEqual({
    error: expect.objectContaining({ code: 'RIVET_STATE_LEASE_LOST' }),
  });
  await successor.confirm();
});

test("an expired lease stays its holder's until it is taken; after that, releasing it leaves the successor's alone", async () => {
  const site = await PostgresSite.create();
  const [state, rival] = await Promise.all([site.open(), site.open()]);
  const lease = await state.tryLease('orders', 'source');
  await site.execute(expire);
  await lease?.confirm();
  expect(await rival.tryLease('orders', 'source')).toBeUndefined();
  await site.execute(expire);
  const successor = await rival.tryLease('orders', 'source');
  await expect(lease?.confirm()).rejects.toMatchObject({ code: 'RIVET_STATE_LEASE_LOST', exitCode: 2 });
  await lease?.release();
  await expect(successor?.confirm() ?? Promise.reject()).resolves.toBeUndefined();
});
