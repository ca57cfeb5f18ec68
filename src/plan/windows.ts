import { RivetError } from '../errors/rivet-error.ts';
import type { Log } from '../log/log.ts';
import type { Condition, Key, Selection, Shape, Source } from '../sources/source.ts';
import { dayOf, withinDays } from './calendar.ts';
import { findColumn } from './find-column.ts';
import type { RangeMethod } from './method.ts';
import type { Interval, Scope, Slice, Span } from './plan.ts';
import { type SealedRanges, sealedWindows } from './seal.ts';

export interface Windows {
  range: Interval;
  size: bigint;
  count: bigint;
}

const mostWindows = 1_000_000n;
/** From this many windows on, they must be a quarter full on average. */
const sparse = { windows: 64n, share: 4 };

/** Cuts what `done` leaves of the column's range into windows. Rows whose key is NULL are one more slice. */
export async function planWindows(
  source: Source,
  shape: Shape,
  method: RangeMethod,
  scope: Scope,
  done: readonly Span[],
  sealed?: { ranges: SealedRanges; log: Log },
): Promise<Slice[]> {
  const selection = { shape, where: scope.where };
  const slice = (span: Span, where: Condition[]): Slice => ({
    kind: 'slice',
    span,
    where: [...scope.where, ...where],
    orderBy: [],
  });
  const covered = coveredIntervals(done);
  const windows = sealed
    ? sealedWindows(sealed.ranges, method, await keyRange(source, selection, method), sealed.log)
    : await measureWindows(source, selection, method);
  const slices: Slice[] = [];
  if (windows) {
    const { range, size } = windows;
    for (const [start, end] of uncovered(range, covered)) {
      for (let first = start; first <= end; first += size) {
        const last = first + size - 1n < end ? first + size - 1n : end;
        const window: Span = { kind: 'window', folder: scope.folder, first: `${first}`, last: `${last}` };
        slices.push(slice(window, within(method, [first, last])));
      }
    }
  }
  if (findColumn(shape, method.column, 'chunk_column').nullable && !done.some((span) => span.kind === 'nulls')) {
    slices.push(slice({ kind: 'nulls', folder: scope.folder }, [{ kind: 'null', term: { column: method.column } }]));
  }
  return slices;
}

/** How the key's range divides, if it has one. Refuses a key that is shown to be sparse within `mostKeys` rows. */
export async function measureWindows(
  source: Source,
  selection: Selection,
  method: RangeMethod,
  mostKeys = Number.POSITIVE_INFINITY,
): Promise<Windows | undefined> {
  const range = await keyRange(source, selection, method);
  if (!range) return undefined;
  const span = range[1] - range[0] + 1n;
  const size = method.count ? divideUp(span, BigInt(method.count)) : BigInt(method.size);
  const windows = { range, size, count: divideUp(span, size) };
  await refuseSparse(source, selection, method, windows, mostKeys);
  return windows;
}

export function brokenWindows(fault: string): RivetError {
  return new RivetError('STATE_CHUNK_WINDOWS_BROKEN', `The slices stored for the unfinished run ${fault}.`);
}

async function keyRange(source: Source, selection: Selection, method: RangeMethod): Promise<Interval | undefined> {
  const terms = [{ column: method.column }];
  const lowest = await source.edge(selection, terms, 'lowest');
  const highest = lowest && (await source.edge(selection, terms, 'highest'));
  return lowest && highest && [ordinal(lowest, method), ordinal(highest, method)];
}

function ordinal(key: Key, { unit, column }: RangeMethod): bigint {
  if (unit === 'day') return BigInt(dayOf(key, column));
  if (/^-?\d+$/.test(key.join())) return BigInt(key.join());
  throw new RivetError(
    'SOURCE_PROBE_UNREADABLE',
    `Column '${column}' reaches ${key.join()}, which is not an integer. ` +
      'Leave such rows out in a query, or cut on another column.',
  );
}

function within({ unit, column }: RangeMethod, [first, last]: Interval): Condition[] {
  if (unit === 'day') return withinDays(column, Number(first), Number(last) + 1);
  const terms = [{ column }];
  return [
    { kind: 'compare', terms, op: '>=', key: [`${first}`] },
    { kind: 'compare', terms, op: '<', key: [`${last + 1n}`] },
  ];
}

function coveredIntervals(done: readonly Span[]): Interval[] {
  const intervals = done.flatMap((span): Interval[] => {
    if (span.kind === 'nulls') return [];
    if (span.kind !== 'window' || ![span.first, span.last].every((end) => /^-?\d+$/.test(end))) {
      throw brokenWindows('are not windows of a key');
    }
    return [[BigInt(span.first), BigInt(span.last)]];
  });
  intervals.sort(([a], [b]) => Number(a - b));
  const overlap = intervals.some(
    ([first, last], at) => last < first || first <= (intervals[at - 1]?.[1] ?? first - 1n),
  );
  if (overlap) throw brokenWindows('overlap');
  return intervals;
}

/** `covered` is in order, and does not overlap. */
function uncovered([lowest, highest]: Interval, covered: readonly Interval[]): Interval[] {
  const holes: Interval[] = [];
  let next = lowest;
  for (const [first, last] of covered) {
    if (first > highest) break;
    if (first > next) holes.push([next, first - 1n]);
    if (last >= next) next = last + 1n;
  }
  return next <= highest ? [...holes, [next, highest]] : holes;
}

async function refuseSparse(
  source: Source,
  selection: Selection,
  method: RangeMethod,
  { range, count: windows }: Windows,
  mostKeys: number,
): Promise<void> {
  if (windows <= mostWindows) {
    if (windows < sparse.windows || method.count || method.unit === 'day') return;
    const needed = Math.floor((Number(windows) * method.size) / sparse.share);
    if (((await source.estimate(selection)).rows ?? 0) >= needed) return;
    // Statistics may be stale, so the rows themselves have the last word.
    if (await source.edge(selection, [{ column: method.column }], 'lowest', Math.min(needed, mostKeys) - 1)) return;
  }
  const remedy =
    method.unit === 'day' ? 'Raise `chunk_by_days`' : 'Use `chunk_by_key` or `chunk_count`, or raise `chunk_size`';
  throw new RivetError(
    'PLAN_CHUNK_KEY_SPARSE',
    `Column '${method.column}' spans ${range[1] - range[0] + 1n} ${method.unit}s, which makes ${windows} chunks, ` +
      `far more than its rows need. ${remedy}.`,
  );
}

function divideUp(dividend: bigint, divisor: bigint): bigint {
  return (dividend + divisor - 1n) / divisor;
}
