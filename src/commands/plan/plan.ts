import type { PlanArtifact } from './artifact.ts';
import type { PlanOptions } from './options.ts';

/** Seals a plan for each export, in the order of the config. If one cannot be planned, nothing is written. */
export async function plan(options: PlanOptions): Promise<PlanArtifact[]> {
  return (await import('./make-plans.ts')).makePlans(options);
}
