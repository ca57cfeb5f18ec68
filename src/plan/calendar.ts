import type { Granularity } from '../config/settings.ts';
import { RivetError } from '../errors/rivet-error.ts';
import type { Condition, Key } from '../sources/source.ts';

const dayMs = 24 * 3600 * 1000;
export const lastDay = Date.UTC(9999, 11, 31) / dayMs;

/** The day of a date or timestamp key, counted from 1970. */
export function dayOf([text = '']: Key, column: string): number {
  const day = /^\d{4}-\d\d-\d\d(?:T[\d:.]+)?$/.test(text) ? Date.parse(text.slice(0, 10)) / dayMs : Number.NaN;
  if (Number.isNaN(day)) {
    throw new RivetError(
      'SOURCE_PROBE_UNREADABLE',
      `Column '${column}' reaches ${text}, which is not a day of the years 1 to 9999. ` +
        'Leave such rows out in a query, or cut on another column.',
    );
  }
  return day;
}

export function dateText(day: number): string {
  return new Date(day * dayMs).toISOString().slice(0, 10);
}

export function dayAt(time: Date): number {
  return Math.floor(time.getTime() / dayMs);
}

/** From the start of `first` to before `end`. Engines differ past the year 9999, so no bound is set there. */
export function withinDays(column: string, first: number, end: number): Condition[] {
  const bound = (op: '>=' | '<', day: number): Condition => ({
    kind: 'compare',
    terms: [{ column }],
    op,
    key: [dateText(day)],
  });
  return end > lastDay ? [bound('>=', first)] : [bound('>=', first), bound('<', end)];
}

/** A calendar day, month or year: the days from `first` to before `end`. */
export interface Period {
  label: string;
  first: number;
  end: number;
}

export function periodOf(day: number, granularity: Granularity): Period {
  const label = dateText(day).slice(0, { day: 10, month: 7, year: 4 }[granularity]);
  const first = new Date(label);
  const end = new Date(first);
  if (granularity === 'day') end.setUTCDate(end.getUTCDate() + 1);
  else end.setUTCMonth(end.getUTCMonth() + (granularity === 'month' ? 1 : 12));
  return { label, first: dayAt(first), end: dayAt(end) };
}

/** A timestamp key, some whole seconds earlier. Its fraction never passes through a `Date`. */
export function secondsBefore(timestamp: string, seconds: number): string {
  const whole = 'YYYY-MM-DDTHH:MM:SS'.length;
  const earlier = new Date(Math.max(0, Date.parse(`${timestamp.slice(0, whole)}Z`) - seconds * 1000));
  return earlier.toISOString().slice(0, whole) + timestamp.slice(whole);
}
