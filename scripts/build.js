// Bundles the CLI, the worker and the library. Code behind a dynamic import becomes its own chunk, so a run loads
// only the drivers it uses. `dependencies` stay external; what the source takes from `devDependencies` is inlined.
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { thirdPartyLicences } from './licences.js';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
// Installed for its types, inlined for start-up time.
const inlined = new Set(['zod']);
const entries = {
  rivet: 'src/cli/main.ts',
  worker: 'src/extract/worker.ts',
  'export-worker': 'src/commands/export-worker.ts',
  index: 'src/index.ts',
};

rmSync('dist', { recursive: true, force: true });
mkdirSync('dist');
const { metafile } = await build({
  entryPoints: Object.fromEntries(Object.entries(entries).filter(([, path]) => existsSync(path))),
  outdir: 'dist',
  bundle: true,
  splitting: true,
  minify: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  // Only a package's ES build can be tree-shaken, which halves the load time of the S3 SDK.
  mainFields: ['module', 'main'],
  external: [...Object.keys(manifest.dependencies).filter((name) => !inlined.has(name)), 'pg-native'],
  define: { BUILD: JSON.stringify({ version: manifest.version, commit: commit() }) },
  banner: {
    js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
  },
  metafile: true,
  logLevel: 'warning',
});
if (existsSync('dist/rivet.js')) chmodSync('dist/rivet.js', 0o755);
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', thirdPartyLicences(metafile));

/** Without a `.git` of our own, git would answer for whatever repository encloses us. */
function commit() {
  if (!existsSync('.git')) return 'unknown';
  return spawnSync('git', ['rev-parse', '--short', 'HEAD'], { encoding: 'utf8' }).stdout?.trim() || 'unknown';
}
