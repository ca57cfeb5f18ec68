import { readFileSync } from 'node:fs';
import pg from 'pg';
import { expect, test } from 'vitest';
import { throughPgbouncer } from './pgbouncer.ts';
import { postgres, postgresDatabase, SCRAM_ROLE } from './postgres.ts';
import { onStandby } from './standby.ts';

test('PostgreSQL offers verified TLS and demands the SCRAM password', async () => {
  const { port, caFile } = await postgres();
  const login = { ...SCRAM_ROLE, host: 'localhost', port, database: 'postgres', ssl: { ca: readFileSync(caFile) } };
  await expect(new pg.Client({ ...login, password: 'wrong' }).connect()).rejects.toMatchObject({ code: '28P01' });
  const client = new pg.Client(login);
  await client.connect();
  const { rows } = await client.query(
    `SELECT ssl, 'a' < 'B' COLLATE "en-US-x-icu" AS icu FROM pg_stat_ssl WHERE pid = pg_backend_pid()`,
  );
  await client.end();
  expect(rows).toEqual([{ ssl: true, icu: true }]);
});

test('the standby is in recovery and has what the primary committed', async () => {
  const database = await postgresDatabase();
  await database.query('CREATE TABLE t AS SELECT 7 AS n');
  const replica = await onStandby(database);
  expect(await replica.query('SELECT n, pg_is_in_recovery() AS standby FROM t')).toEqual([{ n: 7, standby: true }]);
});

test('pgbouncer shares one server connection between open clients', async () => {
  const pooled = await throughPgbouncer(await postgresDatabase(), 1);
  const client = await pooled.connect();
  const { rows } = await client.query('SELECT pg_backend_pid()');
  expect(await pooled.query('SELECT pg_backend_pid()')).toEqual(rows);
  await client.end();
});
