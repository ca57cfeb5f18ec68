// The one definition of the config file. Its types, its validation, the JSON Schema and the reference come from it.
import * as z from 'zod/mini';
import { exportSchema } from './export.ts';
import { sourceSchema } from './source.ts';
import { block, defaulted, flag, required } from './values.ts';

export const configSchema = block({
  source: required(sourceSchema, 'The database to read.'),
  exports: required(z.array(exportSchema).check(z.minLength(1)), 'What to copy, and where to.'),
  parallel_exports: defaulted(flag, false, 'Runs the exports side by side, as `--parallel-exports` does.'),
  parallel_export_processes: defaulted(flag, false, 'Gives each a process, as `--parallel-export-processes` does.'),
});

export type WrittenConfig = z.output<typeof configSchema>;

/** The keys and values that Rivet knows and this version does not implement. Each is refused by name. */
export const unsupported: readonly string[] = [
  'load',
  'notifications',
  'exports.mode: cdc',
  'exports.cdc',
  'exports.load',
  'exports.tables',
  'exports.wave',
  'exports.parallel_safe',
  'exports.source_group',
  'exports.reconcile_required',
];
