import { join } from 'node:path';
import { test } from 'vitest';
import { CLI } from '../harness/project.ts';
import { conda } from '../stand/programs.ts';
import { expectExportBy } from './sample-export.ts';

test('the newest Node on conda-forge exports a table', async () => {
  const month = new Date().toISOString().slice(0, 7);
  await expectExportBy(join(await conda(`node-${month}`, ['nodejs']), 'bin/node'), CLI);
});
