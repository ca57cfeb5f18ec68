// A numeric is four 16-bit words (count, weight, sign, display scale), then `count` digits in base 10,000.
// The first digit is worth 10,000 ** weight. Zeros at either end are left out.
import type { Column } from '../../../columns/column.ts';
import type { Decode } from '../../../columns/decode/cells.ts';
import { pushDigit, writeLarge, writeSmall } from '../../../columns/decode/unscaled.ts';
import { UnfitValue } from '../../../columns/unfit-value.ts';

const negative = 0x4000;

export function numeric(precision: number, scale: number): Decode {
  const wholeDigits = precision - scale;
  const fractionDigits = Math.ceil(scale / 4);
  /** The last base-10,000 digit may reach past the scale by this factor. */
  const excess = 10 ** (fractionDigits * 4 - scale);
  const lastBase = 10_000 / excess;
  return ({ view, starts, count }, column) => {
    for (let i = 0; i < count; i++) {
      const at = starts[i] as number;
      const digits = view.getUint16(at);
      const weight = view.getInt16(at + 2);
      const sign = view.getUint16(at + 4);
      if (sign > negative) throw new UnfitValue('a number that is not finite');
      const last = weight + fractionDigits;
      const lastDigit = digits > 0 && digits > last ? view.getUint16(at + 6 + digits * 2) : 0;
      const kept = (lastDigit / excess) | 0;
      if (digits > 0) {
        if (weight * 4 + decimalDigits(view.getUint16(at + 8)) > wholeDigits) throw new UnfitValue('a larger number');
        if (digits > last + 1 || kept * excess !== lastDigit) throw new UnfitValue('a number with a finer fraction');
      }
      let value = 0;
      for (let k = 0; k < last; k++) value = value * 10_000 + (k < digits ? view.getUint16(at + 8 + k * 2) : 0);
      value = value * lastBase + kept;
      if (value <= Number.MAX_SAFE_INTEGER) writeSmall(column, sign === negative ? -value : value);
      else writeDigits(column, view, at, last, excess);
      column.size += column.width;
    }
  };
}

function digit(view: DataView, at: number, index: number): number {
  return index < view.getUint16(at) ? view.getUint16(at + 8 + index * 2) : 0;
}

function decimalDigits(value: number): number {
  return value >= 1000 ? 4 : value >= 100 ? 3 : value >= 10 ? 2 : 1;
}

function writeDigits(column: Column, view: DataView, at: number, last: number, excess: number): void {
  const direction = view.getUint16(at + 4) === negative ? -1 : 1;
  for (let k = 0; k <= last; k++) {
    const divisor = k === last ? excess : 1;
    pushDigit(column, 10_000 / divisor, (direction * digit(view, at, k)) / divisor);
  }
  writeLarge(column);
}
