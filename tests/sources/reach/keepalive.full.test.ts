import { test } from 'vitest';
import { TcpProxy } from '../../harness/proxy.ts';
import { sshd } from '../../stand/ssh.ts';
import { expectExport, exporting, postgresItems } from './exporting.ts';

async function throughProxy(settings: object) {
  const [{ port, user, keys, fingerprint }, { url }] = await Promise.all([sshd(), postgresItems(5000)]);
  const proxy = await TcpProxy.to(port);
  const ssh = { host: '127.0.0.1', port: proxy.port, user, key_file: keys.plain, fingerprint };
  return { proxy, project: exporting({ type: 'postgres', url, ssh }, settings) };
}

test.concurrent('a tunnel outlasts a long silence of the database', { timeout: 180_000 }, async ({ expect }) => {
  const query = 'SELECT id FROM items WHERE (SELECT true FROM pg_sleep(50))';
  const { proxy, project } = await throughProxy({ table: undefined, query });
  await expectExport(project, 5000);
  expect(proxy.connections).toBe(1);
});

test.concurrent('a bastion that falls silent is given up and dialled again', { timeout: 180_000 }, async ({
  expect,
}) => {
  const { proxy, project } = await throughProxy({});
  void proxy.stallAfter(200_000).then(() => (proxy.onClient = () => proxy.resume()));
  expect((await expectExport(project, 5000)).stderr).toContain('was lost (no answer within 30 s)');
});
