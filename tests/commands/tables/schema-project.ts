import { expect } from 'vitest';
import type { RunSummary } from '../../../src/index.ts';
import { committedParts, idsIn } from '../../harness/delivered.ts';
import { type Outcome, Project } from '../../harness/project.ts';

/** A project whose export `shop` takes many tables to `out/{table}`. */
export class SchemaProject extends Project {
  constructor(
    private readonly source: { type: string; url: string },
    keys: object = {},
  ) {
    super();
    this.select(keys);
  }

  select(keys: object, ...others: object[]): void {
    this.configure({
      source: { ...this.source, environment: 'local' },
      defaults: { format: 'parquet', destination: { type: 'local', path: 'out/{table}' } },
      exports: [{ name: 'shop', tables: ['*'], ...keys }, ...others],
    });
  }

  async summary(...args: string[]): Promise<RunSummary & { names: string[]; stderr: string }> {
    const { stdout, stderr } = await this.runOk(['--json', ...args]);
    const summary: RunSummary = JSON.parse(stdout);
    return { ...summary, names: summary.per_export.map(({ export_name: name }) => name), stderr };
  }

  /** `rivet <line> -c rivet.yaml`, which must succeed. */
  async command(line: string): Promise<Outcome> {
    const outcome = await this.rivet([...line.split(' '), '-c', 'rivet.yaml']);
    expect(outcome.code, outcome.stdout + outcome.stderr).toBe(0);
    return outcome;
  }

  ids(folder = '', column = 'id'): Promise<number[]> {
    return idsIn(committedParts(this.path('out', folder)), column);
  }
}
