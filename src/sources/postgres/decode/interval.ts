import type { Column } from '../../../columns/column.ts';
import type { Cells } from '../../../columns/decode/cells.ts';
import { UnfitValue } from '../../../columns/unfit-value.ts';

const longestText = 'P-178956970Y-11M-2147483648DT-2562047788H-59M-59.999999S'.length;

/** Microseconds, days and months, as the ISO 8601 duration that the server's `iso_8601` style prints. */
export function interval({ view, starts, count }: Cells, column: Column): void {
  column.reserve(0, count * (4 + longestText));
  for (let i = 0; i < count; i++) {
    const at = starts[i] as number;
    const text = duration(view.getBigInt64(at), view.getInt32(at + 8), view.getInt32(at + 12));
    column.view.setInt32(column.size, text.length, true);
    column.size += 4 + column.data.write(text, column.size + 4, 'latin1');
    column.longest = Math.max(column.longest, text.length);
  }
}

function duration(micros: bigint, days: number, months: number): string {
  const extreme = months < 0 ? [-(2n ** 63n), -(2 ** 31)] : [2n ** 63n - 1n, 2 ** 31 - 1];
  if (micros === extreme[0] && days === extreme[1] && months === days) throw new UnfitValue('an infinite interval');
  const rest = Number(micros % 3_600_000_000n);
  const date = part(Math.trunc(months / 12), 'Y') + part(months % 12, 'M') + part(days, 'D');
  // Eight digits at most, so the quotient prints exactly, and from 0.000001 on without an exponent.
  const seconds = (rest % 60_000_000) / 1_000_000;
  const time =
    part(Number(micros / 3_600_000_000n), 'H') + part(Math.trunc(rest / 60_000_000), 'M') + part(seconds, 'S');
  return time ? `P${date}T${time}` : `P${date || 'T0S'}`;
}

function part(amount: number, unit: string): string {
  return amount === 0 ? '' : `${amount}${unit}`;
}
