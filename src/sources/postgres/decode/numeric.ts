// A numeric is four 16-bit words (count, weight, sign, display scale), then `count` digits in base 10,000.
// The first digit is worth 10,000 ** weight. Zeros at either end are left out.
import type { Column } from '../../../columns/column.ts';
import { UnfitValue } from '../../../columns/unfit-value.ts';
import type { Decode } from './cells.ts';

const negative = 0x4000;
const half = 2 ** 32;
/** The unscaled value of one number in 16-bit pieces, lowest first, for when a double cannot hold it. */
const limbs = new Uint16Array(16);

export function numeric(precision: number, scale: number): Decode {
  const fractionDigits = Math.ceil(scale / 4);
  /** The last base-10,000 digit may reach past the scale by this factor. */
  const excess = 10 ** (fractionDigits * 4 - scale);
  return ({ view, starts, count }, column) => {
    for (let i = 0; i < count; i++) {
      const at = starts[i] as number;
      const weight = view.getInt16(at + 2);
      const sign = view.getUint16(at + 4);
      const last = weight + fractionDigits;
      if (sign > negative) throw new UnfitValue('NaN or an infinity');
      if (view.getUint16(at) > 0) {
        if (weight * 4 + decimalDigits(view.getUint16(at + 8)) > precision - scale)
          throw new UnfitValue('a larger number');
        if (view.getUint16(at) > last + 1 || digit(view, at, last) % excess !== 0) {
          throw new UnfitValue('a number with more fraction digits');
        }
      }
      let value = 0;
      for (let k = 0; k < last; k++) value = value * 10_000 + digit(view, at, k);
      value = value * (10_000 / excess) + digit(view, at, last) / excess;
      if (value <= Number.MAX_SAFE_INTEGER) writeSmall(column, sign === negative ? -value : value);
      else writeLarge(column, view, at, last, excess);
      column.size += column.width;
    }
  };
}

function digit(view: DataView, at: number, index: number): number {
  return index >= 0 && index < view.getUint16(at) ? view.getUint16(at + 8 + index * 2) : 0;
}

function decimalDigits(value: number): number {
  return value >= 1000 ? 4 : value >= 100 ? 3 : value >= 10 ? 2 : 1;
}

function writeSmall({ view, size, width }: Column, value: number): void {
  const high = Math.floor(value / half);
  if (width <= 8) {
    view.setInt32(size, value | 0, true);
    if (width === 8) view.setInt32(size + 4, high, true);
    return;
  }
  for (let k = 0; k < width - 8; k += 4) view.setInt32(size + k, high >> 31);
  view.setInt32(size + width - 8, high);
  view.setInt32(size + width - 4, value | 0);
}

function writeLarge(
  { view: out, size, width }: Column,
  view: DataView,
  at: number,
  last: number,
  excess: number,
): void {
  const count = width / 2;
  // In two's complement, subtracting each digit builds the negative number.
  const direction = view.getUint16(at + 4) === negative ? -1 : 1;
  limbs.fill(0);
  for (let k = 0; k <= last; k++) {
    const divisor = k === last ? excess : 1;
    const factor = 10_000 / divisor;
    let carry = (direction * digit(view, at, k)) / divisor;
    for (let limb = 0; limb < count; limb++) {
      carry += (limbs[limb] as number) * factor;
      limbs[limb] = carry;
      carry >>= 16;
    }
  }
  for (let limb = 0; limb < count; limb++) {
    if (width === 8) out.setUint16(size + limb * 2, limbs[limb] as number, true);
    else out.setUint16(size + width - 2 - limb * 2, limbs[limb] as number);
  }
}
