// Writes a decimal's unscaled value at the end of its column, without a BigInt.
import type { Column } from '../column.ts';

const half = 2 ** 32;
/** A value that a double cannot hold, in 16-bit pieces of two's complement, lowest first. */
const limbs = new Uint16Array(16);

/** For a safe integer. */
export function writeSmall({ view, size, width }: Column, value: number): void {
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

/** Multiplies the large value by a `base` of at most 10,000, and adds `digit`. Negative digits build a negative value. */
export function pushDigit({ width }: Column, base: number, digit: number): void {
  let carry = digit;
  for (let limb = 0; limb < width / 2; limb++) {
    carry += (limbs[limb] as number) * base;
    limbs[limb] = carry;
    carry >>= 16;
  }
}

/** Writes the large value, and sets it back to zero. */
export function writeLarge({ view, size, width }: Column): void {
  for (let limb = 0; limb < width / 2; limb++) {
    if (width === 8) view.setUint16(size + limb * 2, limbs[limb] as number, true);
    else view.setUint16(size + width - 2 - limb * 2, limbs[limb] as number);
  }
  limbs.fill(0);
}
