import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { command } from '../stand/command.ts';
import { scratchFolder } from '../stand/stand.ts';
import { expectExportBy } from './sample-export.ts';

const CHECKOUT = join(import.meta.dirname, '../..');
const INSTALL_LIMIT_MS = 900_000;
const QUIETLY = ['--no-audit', '--no-fund', '--prefer-offline'];

const CONSUMER = `import { RivetError, run } from 'rivet-ts';
const exitCodeOf = (error: RivetError): number => error.exitCode;
// @ts-expect-error Compiles only if the types have resolved to something stricter than any.
const misuse = () => run(42);
console.log(typeof run, typeof RivetError);
`;

/** Packs a clone, as packing rebuilds the `dist` that other tests are running. Both ways install the last commit. */
async function tarball(): Promise<string> {
  const clone = scratchFolder('clone');
  await command('git', ['clone', '-q', CHECKOUT, clone]);
  await command('npm', ['ci', '--include=dev', '--ignore-scripts', ...QUIETLY], { cwd: clone });
  const printed = await command('npm', ['pack', '--silent'], { cwd: clone });
  return join(clone, printed.trim().split('\n').at(-1) ?? '');
}

describe.for([
  { from: 'npm pack', locate: tarball },
  { from: 'a git+file:// URL', locate: async () => `git+file://${CHECKOUT}` },
])('installed from $from', ({ locate }) => {
  let cwd: string;
  const rivet = (): string => join(cwd, 'node_modules/.bin/rivet');

  beforeAll(async () => {
    cwd = scratchFolder('consumer');
    writeFileSync(join(cwd, 'package.json'), '{"type": "module"}');
    await command('npm', ['install', ...QUIETLY, await locate(), '@types/node@20'], { cwd });
  }, INSTALL_LIMIT_MS);

  test('the command exports a table', () => expectExportBy(rivet()));

  test('the version names the commit', async () => {
    const head = await command('git', ['rev-parse', 'HEAD'], { cwd: CHECKOUT });
    expect(await command(rivet(), ['--version'])).toContain(`(${head.slice(0, 7)}`);
  });

  test('a strict TypeScript program compiles against the library entry and runs', async () => {
    writeFileSync(join(cwd, 'consumer.ts'), CONSUMER);
    const strict = ['--strict', '--module', 'nodenext', '--types', 'node'];
    await command(join(CHECKOUT, 'node_modules/.bin/tsc'), [...strict, 'consumer.ts'], { cwd });
    expect(await command(process.execPath, ['consumer.js'], { cwd })).toBe('function function\n');
  });

  test('the licences of the bundled packages come with it', () => {
    const licences = readFileSync(join(cwd, 'node_modules/rivet-ts/dist/THIRD-PARTY-LICENSES.txt'), 'utf8');
    expect(licences).toMatch(/^pg \S+ \(MIT\)\n\nMIT License/m);
  });
});
