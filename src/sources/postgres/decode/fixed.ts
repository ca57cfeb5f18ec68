// Big-endian values of one width. 64-bit values move as two halves, which spares a BigInt and keeps every bit of a NaN.
import type { Column } from '../../../columns/column.ts';
import type { Cells } from '../../../columns/decode/cells.ts';
import { UnfitValue } from '../../../columns/unfit-value.ts';

const half = 2 ** 32;
const maxInt32 = 2 ** 31 - 1;
const microsPerDay = 86_400_000_000;
/** PostgreSQL counts from 2000-01-01. */
const epochDays = 10_957;
const epochHigh = Math.floor((epochDays * microsPerDay) / half);
const epochLow = (epochDays * microsPerDay) % half;

export function bool({ view, starts, count }: Cells, column: Column): void {
  const { data, size } = column;
  for (let i = 0; i < count; i++) data[size + i] = view.getUint8(starts[i] as number);
  column.size += count;
}

export function int2({ view, starts, count }: Cells, column: Column): void {
  const { view: out, size } = column;
  for (let i = 0; i < count; i++) out.setInt32(size + i * 4, view.getInt16(starts[i] as number), true);
  column.size += count * 4;
}

export function word({ view, starts, count }: Cells, column: Column): void {
  const { view: out, size } = column;
  for (let i = 0; i < count; i++) out.setInt32(size + i * 4, view.getInt32(starts[i] as number), true);
  column.size += count * 4;
}

export function long({ view, starts, count }: Cells, column: Column): void {
  const { view: out, size } = column;
  for (let i = 0; i < count; i++) {
    const at = starts[i] as number;
    out.setInt32(size + i * 8, view.getInt32(at + 4), true);
    out.setInt32(size + i * 8 + 4, view.getInt32(at), true);
  }
  column.size += count * 8;
}

export function oid({ view, starts, count }: Cells, column: Column): void {
  const { view: out, size } = column;
  for (let i = 0; i < count; i++) {
    out.setInt32(size + i * 8, view.getInt32(starts[i] as number), true);
    out.setInt32(size + i * 8 + 4, 0);
  }
  column.size += count * 8;
}

/** Its 19 digits take a 16-byte decimal. */
export function money({ view, starts, count }: Cells, column: Column): void {
  const { view: out, size } = column;
  for (let i = 0; i < count; i++) {
    const at = starts[i] as number;
    const high = view.getInt32(at);
    out.setInt32(size + i * 16, high >> 31);
    out.setInt32(size + i * 16 + 4, high >> 31);
    out.setInt32(size + i * 16 + 8, high);
    out.setInt32(size + i * 16 + 12, view.getInt32(at + 4));
  }
  column.size += count * 16;
}

export function uuid({ view, starts, count }: Cells, column: Column): void {
  const { view: out, size } = column;
  for (let i = 0; i < count; i++) {
    const at = starts[i] as number;
    for (let k = 0; k < 16; k += 4) out.setInt32(size + i * 16 + k, view.getInt32(at + k, true), true);
  }
  column.size += count * 16;
}

export function date({ view, starts, count }: Cells, column: Column): void {
  const { view: out, size } = column;
  for (let i = 0; i < count; i++) {
    const days = view.getInt32(starts[i] as number);
    if (days === maxInt32 || days === ~maxInt32) throw new UnfitValue('an infinite date');
    out.setInt32(size + i * 4, days + epochDays, true);
  }
  column.size += count * 4;
}

export function time(cells: Cells, column: Column): void {
  const { view, starts, count } = cells;
  for (let i = 0; i < count; i++) {
    const at = starts[i] as number;
    if (view.getInt32(at) * half + view.getUint32(at + 4) >= microsPerDay) throw new UnfitValue('the end of the day');
  }
  long(cells, column);
}

export function timestamp({ view, starts, count }: Cells, column: Column): void {
  const { view: out, size } = column;
  for (let i = 0; i < count; i++) {
    const at = starts[i] as number;
    const low = view.getUint32(at + 4) + epochLow;
    const high = view.getInt32(at) + epochHigh + (low >= half ? 1 : 0);
    if (high > maxInt32 || view.getInt32(at) === ~maxInt32) {
      throw new UnfitValue('a timestamp that is infinite or past the year 294246');
    }
    out.setInt32(size + i * 8, low | 0, true);
    out.setInt32(size + i * 8 + 4, high, true);
  }
  column.size += count * 8;
}
