import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Project } from '../harness/project.ts';
import { command } from '../stand/command.ts';

const SCRIPT = join(import.meta.dirname, '../../scripts/check-imports.js');

test.for([
  ['config/a.ts', "import type { B } from '../stores/b.ts';", 'config/a.ts may not import stores/b.ts'],
  ['state/x/a.ts', "await import('../../plan/b.ts');", 'state/x/a.ts may not import plan/b.ts'],
  ['cli/a.ts', "export * from '../commands/b.ts';", 'cli/a.ts may not import commands/b.ts'],
  ['misc/a.ts', '', 'misc/a.ts is in no layer'],
] as const)('the import check refuses %s with `%s`', async ([file, text, complaint]) => {
  const project = new Project();
  project.write(file, text);
  await expect(command(process.execPath, [SCRIPT, project.folder])).rejects.toThrow(complaint);
});
