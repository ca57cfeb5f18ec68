import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { openTunnel } from '../../../src/sources/reach/tunnel.ts';
import { sshd } from '../../stand/ssh.ts';

test('a socket that is not read holds the sender back, and not its neighbours', async () => {
  const { port, user, keys, fingerprint } = await sshd();
  const megabytes = 64;
  const sent: number[] = [];
  function* flood(client: number): Generator<Buffer> {
    for (let count = 1; count <= megabytes; count++) {
      sent[client] = count;
      yield Buffer.alloc(2 ** 20);
    }
  }
  const sender = createServer((socket) => Readable.from(flood(sent.push(0) - 1), { objectMode: false }).pipe(socket));
  await once(sender.listen(0, '127.0.0.1').unref(), 'listening');
  const peer = { host: '127.0.0.1', port: (sender.address() as AddressInfo).port };
  const login = { kind: 'key', path: keys.plain } as const;
  const dial = await openTunnel({ host: '127.0.0.1', port, user, login, trust: { fingerprint } }, undefined);
  const drain = (socket: Readable): Promise<number> => socket.reduce((bytes, chunk) => bytes + chunk.length, 0);

  const unread = dial(peer);
  await expect.poll(() => sent.length, { timeout: 30_000 }).toBe(1);
  expect(await drain(dial(peer))).toBe(megabytes * 2 ** 20);
  expect(sent[0]).toBeLessThan(megabytes / 2);
  expect(await drain(unread)).toBe(megabytes * 2 ** 20);
});
