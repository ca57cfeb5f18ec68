import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, expect, test } from 'vitest';
import { scratchFolder } from '../stand/stand.ts';
import { duckdb, parquet } from './duckdb.ts';
import { TcpProxy } from './proxy.ts';
import { pyarrow } from './pyarrow.ts';
import { Random } from './random.ts';

const reply = new Random('proxy').bytes(1_000_000);
const server = createServer((socket) => socket.on('error', () => {}).end(reply)).listen(0, '127.0.0.1');
await once(server, 'listening');
const { port } = server.address() as AddressInfo;
afterAll(() => void server.close());

test('the proxy cuts one connection at the exact byte and passes the next whole', async () => {
  const proxy = await TcpProxy.to(port);
  void proxy.cutAfter(123_457);
  expect((await buffer(connect(proxy.port, '127.0.0.1'))).equals(reply.subarray(0, 123_457))).toBe(true);
  expect((await buffer(connect(proxy.port, '127.0.0.1'))).equals(reply)).toBe(true);
  expect(proxy.connections).toBe(2);
  await proxy.close();
});

test('a stalled proxy loses nothing once resumed', async () => {
  const proxy = await TcpProxy.to(port);
  const stalled = proxy.stallAfter(1000);
  const received = buffer(connect(proxy.port, '127.0.0.1'));
  await stalled;
  expect(proxy.bytesToClient).toBe(1000);
  proxy.resume();
  expect((await received).equals(reply)).toBe(true);
  await proxy.close();
});

test('both readers return values exactly', async () => {
  const file = join(scratchFolder(), 'values.parquet');
  await duckdb(`COPY (SELECT 9007199254740993.25::decimal(20,2) AS n) TO '${file}'`);
  const rows = [{ n: '9007199254740993.25' }];
  expect(await duckdb(`FROM ${parquet(file)}`)).toEqual(rows);
  expect(await pyarrow('result = pq.read_table(args[0]).to_pylist()', file)).toEqual(rows);
});
