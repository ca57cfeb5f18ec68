import { destinationKey, type Location } from '../state/location.ts';
import type { Progress, StoredProgress } from '../state/progress.ts';
import type { Dataset } from './dataset.ts';

export interface Position {
  progress: Progress | null;
  /** Where that progress was recorded. */
  recordedAt?: Location;
  /** The state's cursor, when the commit log that it claims to copy holds another. */
  disputed?: string[];
}

/** The newest progress wins. Where the state and a log speak of the same prefix, the log is the truth. */
export function positionOf(stored: StoredProgress | undefined, datasets: readonly Dataset[]): Position {
  const [logged] = datasets
    .flatMap(({ log, location }) => (log.latest?.progress ? [{ progress: log.latest.progress, location }] : []))
    .sort((a, b) => b.progress.sequence - a.progress.sequence);
  const newest = !stored || (logged && logged.progress.sequence >= stored.progress.sequence) ? logged : stored;
  const position = { progress: newest?.progress ?? null, recordedAt: newest?.location };
  if (!stored?.progress.cursor || !logged || logged.progress.sequence > stored.progress.sequence) return position;

  const { cursor, sequence } = stored.progress;
  const samePrefix = destinationKey(stored.location.destination) === destinationKey(logged.location.destination);
  if (!samePrefix || JSON.stringify(cursor) === JSON.stringify(logged.progress.cursor)) return position;
  return { progress: { ...logged.progress, sequence }, recordedAt: logged.location, disputed: cursor };
}
