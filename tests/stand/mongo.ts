import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Db, MongoClient } from 'mongodb';
import { type Certificates, certificates } from './certificates.ts';
import { conda } from './programs.ts';
import { defineServer, freePort, type Site } from './server.ts';

export interface MongoServer extends Certificates {
  readonly port: number;
}

export interface MongoDatabase {
  readonly name: string;
  readonly port: number;
  /** Needs no login. */
  readonly url: string;
  /** The caller closes `db.client`. */
  readonly db: Db;
}

export const REPLICA_SET = 'rs0';

/** The shared server: a replica set of one member, with TLS on offer and fail points enabled. */
export const mongo = defineServer('mongo', async (site) => {
  const server = await startMongo(site, ['--replSet', REPLICA_SET]);
  await initiate(site, [server.port]);
  return server;
});

/** A new empty database on the shared server. */
export async function mongoDatabase(): Promise<MongoDatabase> {
  return mongoDatabaseAt((await mongo()).port, `test_${randomBytes(6).toString('hex')}`);
}

/** The database `name` as reached through `port`: a server's or a proxy's. */
export function mongoDatabaseAt(port: number, name: string): MongoDatabase {
  const url = `mongodb://127.0.0.1:${port}/${name}`;
  return { name, port, url, db: new MongoClient(url, { directConnection: true }).db() };
}

/** Starts a server at `site`: a standalone one, unless `flags` say otherwise. */
export async function startMongo(site: Site, flags: readonly string[] = []): Promise<MongoServer> {
  const [bin, tls, port] = await Promise.all([mongoPrograms(), certificates(), freePort()]);
  const pem = site.write('server.pem', readFileSync(tls.certFile, 'utf8') + readFileSync(tls.keyFile, 'utf8'));
  site.start(join(bin, 'mongod'), [
    ...['--dbpath', site.folder, '--bind_ip', '127.0.0.1', '--port', String(port), '--nounixsocket'],
    ...['--tlsMode', 'allowTLS', '--tlsCertificateKeyFile', pem, '--tlsCAFile', tls.caFile],
    ...['--tlsAllowConnectionsWithoutCertificates', '--wiredTigerCacheSizeGB', '0.25', '--quiet'],
    ...['--setParameter', 'enableTestCommands=1', '--setParameter', 'diagnosticDataCollectionEnabled=false'],
    ...flags,
  ]);
  await site.until(() => asAdmin(port, (admin) => admin.command({ ping: 1 })));
  return { ...tls, port };
}

/** Joins servers into a replica set, and waits until the first is its primary. */
export async function initiate(site: Site, [primary, ...others]: readonly [number, ...number[]]): Promise<void> {
  const members = [primary, ...others].map((port, _id) => {
    const weight = port === primary ? 1 : 0;
    return { _id, host: `127.0.0.1:${port}`, priority: weight, votes: weight };
  });
  await asAdmin(primary, async (admin) => {
    await admin.command({ replSetInitiate: { _id: REPLICA_SET, members } });
    await site.until(async () => {
      if (!(await admin.command({ hello: 1 })).isWritablePrimary) throw new Error('there is no primary yet');
    });
  });
}

async function asAdmin<T>(port: number, work: (admin: Db) => Promise<T>): Promise<T> {
  const client = new MongoClient(`mongodb://127.0.0.1:${port}/?directConnection=true&serverSelectionTimeoutMS=2000`);
  return work(client.db('admin')).finally(() => client.close());
}

async function mongoPrograms(): Promise<string> {
  return process.env.RIVET_TEST_MONGO_BIN ?? join(await conda('mongo', ['mongodb']), 'bin');
}
