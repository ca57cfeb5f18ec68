import { readdirSync, rmSync } from 'node:fs';
import { expect } from 'vitest';
import { parse } from 'yaml';
import type { WrittenEntry } from '../../../src/config/schema/entry.ts';
import { duckdb, parquet } from '../../harness/duckdb.ts';
import { type Outcome, Project } from '../../harness/project.ts';

/** Names that mean something to SQL, YAML, a path, a glob, a shell or the config's own substitution. */
export const AWKWARD_NAMES = [
  ...['a.b', 'a_b', 'a/b', 'a\\b', '..', 'Order Items', 'café', '注文', 'yes', '1e3', 'null', 'select', '-x', 'a: b'],
  ...['{date}', 'x#1', 'a # b', '*', 'orders', 'Orders', 'it\'s "q" `t`', 'two\nlines', 'cr\rlf', 'tab\tbed', ' lead'],
];
export const SQL_NAMES = [...AWKWARD_NAMES, '${x}', '${}', '$${x}$'];

/** The exports of the names that a plan file could most easily garble. */
export const HARDEST = [/^it_s/, /date/];

/** A table of each name, with a key of that name, and one row whose `id` counts from 1. */
export function awkwardTables(quote: string): string {
  const names = SQL_NAMES.map((name) => quote + name.replaceAll(quote, quote + quote) + quote);
  const create = (name: string, at: number): string =>
    `CREATE TABLE ${name} (${name} int PRIMARY KEY, id int); INSERT INTO ${name} VALUES (1, ${at + 1})`;
  return names.map(create).join(';');
}

/** A project whose config `rivet init` wrote. */
export class Scaffolded extends Project {
  readonly env: Record<string, string>;
  outcome: Outcome | undefined;

  constructor(url: string) {
    super();
    this.env = { SOURCE_URL: url };
  }

  static async from({ url }: { url: string }, ...flags: string[]): Promise<Scaffolded> {
    const project = new Scaffolded(url);
    project.outcome = await project.init('-o', 'rivet.yaml', ...flags);
    expect(project.outcome.code, project.outcome.stderr).toBe(0);
    return project;
  }

  init(...flags: string[]): Promise<Outcome> {
    return this.rivet(['init', '--source-env', 'SOURCE_URL', ...flags], { env: this.env });
  }

  /** The only export, as a YAML 1.1 parser reads it. */
  get entry(): WrittenEntry {
    return parse(this.read('rivet.yaml'), { version: '1.1' }).exports[0];
  }

  /** The folders that a run has written. */
  get folders(): string[] {
    return readdirSync(this.path('output')).sort();
  }

  /** Expects `doctor` and `check` to pass on the config as it stands. */
  async vet(): Promise<void> {
    for (const command of ['doctor', 'check']) await this.passes(command, '-c', 'rivet.yaml');
  }

  /**
   * Starts afresh, and exports by `plan` and `apply`: these exports from their plan files, and any others from the
   * config. Expects `validate` to read a part of each.
   */
  async exportByPlans(...names: RegExp[]): Promise<void> {
    const earlier = readdirSync(this.folder).filter((name) => /^(output|\.rivet)/.test(name));
    for (const name of earlier) rmSync(this.path(name), { recursive: true });
    await this.passes('plan', '-c', 'rivet.yaml', '--format', 'json', '-o', 'plan.json');
    const plans = this.files().filter((file) => /^plan.*\.json$/.test(file));
    for (const name of names) {
      const file = plans.find((plan) => name.test(JSON.parse(this.read(plan)).export_name));
      await this.passes('apply', file ?? `no plan matches ${name}`);
    }
    expect(this.folders).toHaveLength(names.length);
    await this.passes('apply', 'rivet.yaml', '--resume');
    const { exports } = JSON.parse(await this.passes('validate', '-c', 'rivet.yaml', '--format', 'json'));
    expect(exports).toMatchObject(plans.map(() => ({ verification: { passed: true, parts_verified: 1 } })));
  }

  private async passes(...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await this.rivet(args, { env: this.env });
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  }

  /** Runs the config as it stands. */
  export(): Promise<Outcome> {
    return this.runOk([], { env: this.env });
  }

  /** One value for each row that a reader of these exports' `data/` sees, in order. */
  async delivered(value = 'id::int', exports = '*'): Promise<unknown[]> {
    const files = parquet(this.path('output', exports, 'data/*.parquet')).replace(/\)$/, ', union_by_name = true)');
    return (await duckdb(`SELECT ${value} AS v FROM ${files} ORDER BY v`)).map(({ v }) => v);
  }

  /** The rows of each export, and how many distinct ids they have. */
  async counts(): Promise<Record<string, [rows: number, ids: number]>> {
    const counted = this.folders.map(async (name) => {
      const files = parquet(this.path('output', name, 'data/*.parquet'));
      const [row] = await duckdb(`SELECT [count(*)::int, count(DISTINCT id)::int] AS n FROM ${files}`);
      return [name, row?.n];
    });
    return Object.fromEntries(await Promise.all(counted));
  }
}
