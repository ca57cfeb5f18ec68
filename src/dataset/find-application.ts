import type { Application } from '../state/applications.ts';
import { locate } from '../state/location.ts';
import type { Claim } from './claim.ts';
import type { CommitRecord } from './commit-log.ts';
import { totalsOf } from './manifest.ts';

/** How far the clock of a host that applied a plan may have been behind that of the host that made it. */
const clockSkewMs = 3600 * 1000;

/** The latest run of a plan in the commit logs that it can have written to, for a state that may know nothing of it. */
export async function findApplication(
  claim: Claim,
  plan: { planId: string; createdAt: string; date?: string },
): Promise<Application | undefined> {
  const { template, values } = claim.target;
  const since = new Date(Date.parse(plan.createdAt) - clockSkewMs);
  const written = plan.date ? [] : await claim.writtenDates();
  const recent = written.filter((day) => day >= since.toISOString().slice(0, 10)).length;
  // One folder more: an apply that finishes an earlier run commits in that run's folder.
  for (const date of new Set([values.date, ...written.slice(0, recent + 1)])) {
    const { log } = await claim.open(locate(template, { ...values, date }));
    for await (const record of log.commitsSince(since)) {
      if (record.plan_id === plan.planId) return applicationOf(record);
    }
  }
  return undefined;
}

export function applicationOf({ manifest, progress }: CommitRecord): Application {
  return { runId: manifest.run_id, ...totalsOf(manifest.parts), cursor: progress?.cursor ?? null };
}
