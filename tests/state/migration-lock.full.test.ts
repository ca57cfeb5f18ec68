import { expect, onTestFinished, test } from 'vitest';
import { otherProcess } from './other-process.ts';
import { PostgresSite, SqliteSite, V2 } from './sites.ts';

const refusal = { code: 'RIVET_STATE_MIGRATION_LOCKED', exitCode: 2 };

test('a migration gives up on a SQLite state that stays locked', async () => {
  const site = new SqliteSite();
  await (await otherProcess()).ask({ ...site.options(), query: 'BEGIN IMMEDIATE' });
  await expect(site.open(V2)).rejects.toMatchObject(refusal);
});

test('a migration gives up on a PostgreSQL state that stays locked', async () => {
  const site = await PostgresSite.create();
  const rival = await site.database.connect();
  onTestFinished(() => rival.end());
  await rival.query("SELECT pg_advisory_lock(x'7269766574'::bigint)");
  await expect(site.open()).rejects.toMatchObject(refusal);
});
