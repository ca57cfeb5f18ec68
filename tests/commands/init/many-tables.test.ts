import { expect, test } from 'vitest';
import { TcpProxy } from '../../harness/proxy.ts';
import { FULL } from '../../harness/random.ts';
import { upTo } from '../../sources/conformance-reads.ts';
import { seeded, sourceAt } from '../../sources/postgres/fixture.ts';
import { databaseAt } from '../../stand/postgres.ts';
import { Scaffolded } from './scaffolded.ts';

const MANY = FULL ? 500 : 20;

/** A schema of one-row tables, whose keys no sequence assigns, behind a proxy that counts statements. */
async function schemaOf(tables: number) {
  const create = (n: number): string => `CREATE TABLE t${n} (id int PRIMARY KEY); INSERT INTO t${n} VALUES (${n});`;
  const { port, name } = await seeded(upTo(tables).map(create).join(''));
  const proxy = await TcpProxy.to(port);
  const sent: Buffer[][] = [];
  proxy.onClient = (client) => {
    const chunks: Buffer[] = [];
    sent.push(chunks);
    client.on('data', (chunk: Buffer) => chunks.push(chunk));
  };
  const statements = (): number => sent.reduce((sum, chunks) => sum + statementsIn(Buffer.concat(chunks)), 0);
  return { database: databaseAt(proxy.port, name), proxy, statements };
}

/** The Parse and Query messages that follow the start-up message. */
function statementsIn(stream: Buffer): number {
  let count = 0;
  for (let at = stream.readInt32BE(0); at < stream.length; at += 1 + stream.readInt32BE(at + 1)) {
    if ('PQ'.includes(stream.toString('latin1', at, at + 1))) count++;
  }
  return count;
}

async function costOf(tables: number): Promise<number> {
  const { database, proxy, statements } = await schemaOf(tables);
  // Each table is refused `settle: auto`, which must cost no connection.
  const project = await Scaffolded.from(database, '--mode', 'incremental');
  expect(proxy.connections).toBe(1);
  await project.export();
  expect(await project.delivered()).toEqual(upTo(tables));
  // The proxy may see the next export's connection before it has seen the last one close.
  expect(proxy.mostAtOnce).toBeLessThanOrEqual(2);
  return statements();
}

test(`init and run take ${MANY} tables in statements linear in their number, over one connection at a time`, {
  timeout: 300_000,
}, async () => {
  const [one, two, many] = await Promise.all([costOf(1), costOf(2), costOf(MANY)]);
  expect(two).toBeGreaterThan(one);
  expect(many).toBe(one + (MANY - 1) * (two - one));
});

test('a listing takes as many statements for many tables as for one', async () => {
  const cost = async (tables: number): Promise<number> => {
    const { database, statements } = await schemaOf(tables);
    expect(await (await sourceAt(database)).listTables()).toHaveLength(tables);
    return statements();
  };
  expect(await cost(MANY)).toBe(await cost(1));
});
