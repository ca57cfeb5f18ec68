// The stand's MySQL has no plugin that asks for a cleartext password, as RDS does, so a mock plays the login.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import { expect, test } from 'vitest';
import { certificates } from '../../stand/certificates.ts';
import { exporting } from '../reach/exporting.ts';

const token = 'db.example:3306/?Action=connect&X-Amz-Signature=0f1e2d';
const sslRequestBytes = 32;

/** Protocol 10, with every capability of the lower half but compression, and PLUGIN_AUTH. */
const greeting = `\x0a8.0.36\0\x01\0\0\0abcdefgh\0\xdf\xff\x2d\x02\0\x08\0\x15${'\0'.repeat(10)}ijklmnopqrst\0mysql_native_password\0`;

function send(socket: Socket, sequence: number, payload: string): void {
  socket.write(Buffer.concat([Buffer.of(payload.length, 0, 0, sequence), Buffer.from(payload, 'latin1')]));
}

async function take(socket: Socket, length: number): Promise<Buffer> {
  for (;;) {
    const bytes = socket.read(length);
    if (bytes) return bytes;
    await once(socket, 'readable');
  }
}

async function receive(socket: Socket): Promise<Buffer> {
  return take(socket, (await take(socket, 4)).readUIntLE(0, 3));
}

async function askInClear(plain: Socket): Promise<string> {
  const { certFile, keyFile } = await certificates();
  send(plain, 0, greeting);
  const secure = (await receive(plain)).length === sslRequestBytes;
  const identity = { isServer: true, cert: readFileSync(certFile), key: readFileSync(keyFile) };
  const socket = secure ? new TLSSocket(plain, identity) : plain;
  if (secure) await receive(socket);
  send(socket, secure ? 3 : 2, '\xfemysql_clear_password\0');
  return String(await receive(socket).finally(() => socket.destroy()));
}

test.each([
  ['verify-full', [`${token}\0`]],
  ['require', []],
  ['disable', []],
])('under tls.mode %s, a server that asks for a cleartext password gets %j', async (mode, expected) => {
  const heard: string[] = [];
  const server = createServer(
    (socket) =>
      void askInClear(socket).then(
        (said) => heard.push(said),
        () => {},
      ),
  );
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const { stderr } = await exporting({
    type: 'mysql',
    url: `mysql://iam@127.0.0.1:${(server.address() as AddressInfo).port}/shop`,
    password_command: ['echo', token],
    tls: { mode, server_name: 'localhost', ca_file: (await certificates()).caFile },
    tuning: { max_retries: 0 },
  }).run();
  expect(heard).toEqual(expected);
  expect(stderr.includes('Set `tls.mode` to `verify-full`')).toBe(expected.length === 0);
});
