import type { CheckOptions, CheckReport } from './check-exports.ts';

/** Says what `run` would do with each export, or why it would refuse. A refusal is in the report, and is not thrown. */
export async function check(options: CheckOptions): Promise<CheckReport> {
  return (await import('./check-exports.ts')).checkExports(options);
}
