import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { SqliteSite } from './sites.ts';

test.each([
  ['postgre://me:s3cret@127.0.0.1/state', 'postgre://'],
  ['sqlite:///state.db', 'sqlite://'],
  ['host=127.0.0.1 password=s3cret', 'not a URL'],
  [' ', 'not a URL'],
])('H-091 RIVET_STATE_URL=%s is refused, and no SQLite file is made', async (url, words) => {
  const site = new SqliteSite();
  site.env = { RIVET_STATE_URL: url };
  const error = await site.open().catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'RIVET_STATE_URL_SCHEME_UNSUPPORTED', exitCode: 1 });
  expect(error.message).toContain(words);
  expect(error.message).not.toContain('s3cret');
  expect(readdirSync(site.directory)).toEqual([]);
});

test('H-091 an empty RIVET_STATE_URL selects SQLite', async () => {
  const site = new SqliteSite();
  site.env = { RIVET_STATE_URL: '' };
  await site.open();
  expect(readdirSync(site.directory)).toContain('.rivet_state.db');
});
