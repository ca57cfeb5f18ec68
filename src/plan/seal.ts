import { RivetError } from '../errors/rivet-error.ts';
import type { Log } from '../log/log.ts';
import type { Key } from '../sources/source.ts';
import { dateText } from './calendar.ts';
import type { Estimate, RangeMethod } from './method.ts';
import type { Interval } from './plan.ts';

/** What a plan file fixes for the run that applies it, besides the export's settings. */
export interface Seal {
  planId: string;
  createdAt: string;
  /** The command that applies it. */
  command: string;
  /** The `sourceKey` of the database that was planned. */
  source: string;
  /** Stands in for the catalog's, so that the run chooses the method that the plan shows. */
  estimate: Estimate;
  /** The value of `{date}`, if it is frozen. */
  date?: string;
  ranges?: SealedRanges;
  /** The cursor that the plan starts from, where the export has one of its own; `null` before its first row. */
  cursor?: Key | null;
}

/** Windows of `size` keys from `first` to `last`: integers, or days since 1970. An empty table has none. */
export interface SealedRanges {
  column: string;
  windows?: { first: string; last: string; size: string };
}

export const planLifetimeMs = 24 * 3600 * 1000;

/** The stretch of the sealed windows that holds keys now. Keys outside them are not read, and a warning says so. */
export function sealedWindows(
  { column, windows }: SealedRanges,
  method: RangeMethod,
  keys: Interval | undefined,
  log: Log,
): { range: Interval; size: bigint } | undefined {
  if (column !== method.column) {
    const message = `The plan cuts ranges of '${column}', but the table's key is now '${method.column}'. Make a new plan.`;
    throw new RivetError('PLAN_ARTIFACT_STALE', message);
  }
  if (!keys) return undefined;
  const [lowest, highest] = keys;
  const text = (...ends: Interval): string =>
    ends.map((end) => (method.unit === 'day' ? dateText(Number(end)) : end)).join(' to ');
  const warn = (sealed: string): void =>
    log(
      'warn',
      `'${column}' now runs from ${text(lowest, highest)}, but the plan ${sealed}. ` +
        'Rows outside its ranges are not exported; a new plan, or a run of the config, includes them.',
    );
  if (!windows) return void warn('found no key');
  const [first, last, size] = [BigInt(windows.first), BigInt(windows.last), BigInt(windows.size)];
  if (lowest < first || highest > last) warn(`covers ${text(first, last)}`);
  const start = lowest > first ? lowest - ((lowest - first) % size) : first;
  return { range: [start, highest < last ? highest : last], size };
}
