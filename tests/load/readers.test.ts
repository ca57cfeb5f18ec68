import { expect, test } from 'vitest';
import { expectError, Scene } from '../extract/scene.ts';

const query = "SELECT 1 AS id, gen_random_uuid() AS u, ARRAY['01:02'::time] AS times, 1::numeric(50,0) AS wide";

test.each(['spark', 'athena'])('check names each column that %s cannot read, and its remedy works', async (target) => {
  const scene = await Scene.of({ query });
  const failing = async (): Promise<string[]> => {
    const { stdout } = await scene.rivet(['check', '-c', 'rivet.yaml', '--target', target, '--json']);
    const columns: { column: string; target_note?: string }[] = JSON.parse(stdout).columns;
    return columns.filter(({ target_note: note }) => note?.includes('`types: portable`')).map(({ column }) => column);
  };
  expect(await failing()).toEqual(['u', 'times', 'wide']);
  scene.edit({ types: 'portable' });
  expect(await failing()).toEqual([]);
});

test.each([
  ['spark', { query }, 'TYPE_UNSAFE_MAPPING', 'types: portable'],
  ['athena', {}, 'CLI_OPTION_UNSUPPORTED', 'layout: lake'],
])('no DDL is printed for files that %s could not read', async (target, settings, code, remedy) => {
  const scene = await Scene.of(settings);
  const outcome = await scene.rivet(['schema', 'ddl', '-c', 'rivet.yaml', '-e', 't', '--target', target]);
  expect(expectError(outcome, 1, code)).toContain(remedy);
});
