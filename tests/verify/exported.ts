import { createHash } from 'node:crypto';
import { readFileSync, rmSync } from 'node:fs';
import { xxh3 } from '@node-rs/xxhash';
import type { Manifest, ValidationReport, Verification } from '../../src/index.ts';
import { type Outcome, Project, type RunOptions } from '../harness/project.ts';
import { postgresDatabase } from '../stand/postgres.ts';

export const local = { type: 'local', path: 'out' };
export const rows = 'SELECT id, md5(id::text) AS note FROM generate_series(1, 100) id';
/** Two parts of 50 rows. */
export const inTwoParts = { mode: 'chunked', chunk_column: 'id', chunk_size: 50 };

let shared: ReturnType<typeof postgresDatabase> | undefined;

export function database(): ReturnType<typeof postgresDatabase> {
  shared ??= postgresDatabase();
  return shared;
}

export function configOf(url: string, exports: object[]): object {
  return {
    source: { type: 'postgres', url, tuning: { profile: 'fast' } },
    exports: exports.map((keys) => ({ name: 't', query: rows, format: 'parquet', destination: local, ...keys })),
  };
}

export async function projectOf(...exports: object[]): Promise<Project> {
  return new Project(configOf((await database()).url, exports));
}

/** A project whose source cannot be reached. */
export function offline(...exports: object[]): Project {
  return new Project(configOf('postgresql://127.0.0.1/unused', exports));
}

export interface Validated extends Outcome {
  report: ValidationReport;
  /** Of the first export. */
  verification: Verification | undefined;
  /** The exit code, then the code of each failure without `RIVET_VERIFY_`. */
  verdict: unknown[];
}

export async function validated(project: Project, args: string[] = [], options?: RunOptions): Promise<Validated> {
  const outcome = await project.rivet(['validate', '-c', 'rivet.yaml', '--format', 'json', ...args], options);
  if (!outcome.stdout) throw new Error(outcome.stderr);
  const report: ValidationReport = JSON.parse(outcome.stdout);
  const failures = report.exports.flatMap(({ verification }) => verification.failures);
  const verdict = [outcome.code, ...failures.map(({ code }) => code.replace('RIVET_VERIFY_', ''))];
  return { ...outcome, report, verification: report.exports[0]?.verification, verdict };
}

export function fingerprint(bytes: string | Buffer): string {
  return `xxh3:${xxh3.xxh64(bytes).toString(16).padStart(16, '0')}`;
}

export function flipped(bytes: Buffer): Buffer {
  return Buffer.from(bytes.map((byte, at) => (at === bytes.length >> 1 ? byte ^ 1 : byte)));
}

/** Edits `out/manifest.json`, and makes `_SUCCESS` vouch for the result. */
export function editManifest(project: Project, edit: (manifest: Manifest) => unknown): void {
  const manifest = JSON.parse(project.read('out/manifest.json'));
  edit(manifest);
  const text = JSON.stringify(manifest, null, 2);
  project.write('out/manifest.json', text);
  project.write('out/_SUCCESS', `${fingerprint(text)}\n`);
}

/** Leaves `out` as the original Rivet would have: no commit log, and a manifest that fits the parts as they now are. */
export function asOriginal(project: Project, edit: (manifest: Manifest) => unknown = () => {}): void {
  rmSync(project.path('out/_commits'), { recursive: true, force: true });
  editManifest(project, (manifest) => {
    for (const part of manifest.parts) {
      const bytes = readFileSync(project.path('out', part.path));
      const content_md5 = createHash('md5').update(bytes).digest('base64');
      Object.assign(part, { size_bytes: bytes.length, content_fingerprint: fingerprint(bytes), content_md5 });
    }
    edit(manifest);
  });
  project.write(`out/manifest-${project.manifest().run_id}.json`, project.read('out/manifest.json'));
}
