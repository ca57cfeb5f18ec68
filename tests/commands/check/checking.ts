import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { ExportCheck } from '../../../src/index.ts';
import { type Outcome, Project } from '../../harness/project.ts';

/** A config whose exports, by name, read the table `t` into `out/<name>` unless they say otherwise. */
export function configOf(source: object, exports: Record<string, object>): object {
  const entries = Object.entries(exports).map(([name, keys]) => ({
    name,
    table: 'query' in keys ? undefined : 't',
    format: 'parquet',
    destination: { type: 'local', path: `out/${name}` },
    ...keys,
  }));
  return { source, exports: entries };
}

export function projectOf(source: object, exports: Record<string, object>): Project {
  return new Project(configOf(source, exports));
}

export function check(project: Project, ...flags: string[]): Promise<Outcome> {
  return project.rivet(['check', '-c', 'rivet.yaml', ...flags]);
}

/** The lines of `check --json`, by export. */
export async function checkJson(project: Project, ...flags: string[]): Promise<Record<string, ExportCheck>> {
  const { stdout, stderr } = await check(project, '--json', ...flags);
  if (!stdout) throw new Error(stderr);
  const lines: ExportCheck[] = stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  return Object.fromEntries(lines.map((line) => [line.export, line]));
}

export function warningsOf(checked: ExportCheck | undefined): string[] {
  return (checked?.diagnostic?.warnings ?? []).map(({ severity, message }) => `${severity}: ${message}`);
}

/** Each file of the project with a digest of its bytes, but for the shared memory in which SQLite's readers register. */
export function contentsOf(project: Project): string[] {
  const digest = (file: string): string =>
    createHash('sha1')
      .update(readFileSync(project.path(file)))
      .digest('hex');
  return project
    .files()
    .filter((file) => !file.endsWith('-shm'))
    .map((file) => `${file} ${digest(file)}`);
}
