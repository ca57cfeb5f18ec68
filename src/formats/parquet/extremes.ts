import type { Column } from '../../columns/column.ts';
import { type ScalarType, widthOf } from '../../columns/types.ts';

/** Where a column's lowest and highest values start, or `undefined` if one of them has no place in the order. */
export type FindExtremes = (values: Column) => [min: number, max: number] | undefined;

/** Text and binary are ordered by this many leading bytes at most. */
export const comparedBytes = 68;

/** The search in the sort order that Parquet defines for the type. It needs at least one value. */
export function extremesFinder(type: ScalarType): FindExtremes {
  const width = widthOf(type);
  if (type.kind === 'bool') return booleans;
  if (type.kind === 'float32' || type.kind === 'float64') return floats;
  if (width === 4) return int32s;
  if (width === 8) return (values) => int64s(values, type.kind === 'uint64' ? signBit : 0);
  return (values) => byteStrings(values, type.kind === 'decimal');
}

/** Flipping it makes a signed comparison order unsigned numbers. */
const signBit = 1 << 31;

const booleans: FindExtremes = ({ data, size }) => {
  const values = data.subarray(0, size);
  return [Math.max(values.indexOf(0), 0), Math.max(values.indexOf(1), 0)];
};

const int32s: FindExtremes = ({ view, size }) => {
  let min = view.getInt32(0, true);
  let max = min;
  let minAt = 0;
  let maxAt = 0;
  for (let at = 4; at < size; at += 4) {
    const value = view.getInt32(at, true);
    if (value < min) {
      min = value;
      minAt = at;
    } else if (value > max) {
      max = value;
      maxAt = at;
    }
  }
  return [minAt, maxAt];
};

function int64s({ view, size }: Column, flip: number): [number, number] {
  let minHigh = view.getInt32(4, true) ^ flip;
  let minLow = view.getInt32(0, true) ^ signBit;
  let maxHigh = minHigh;
  let maxLow = minLow;
  let minAt = 0;
  let maxAt = 0;
  for (let at = 8; at < size; at += 8) {
    const high = view.getInt32(at + 4, true) ^ flip;
    const low = view.getInt32(at, true) ^ signBit;
    if (high < minHigh || (high === minHigh && low < minLow)) {
      minHigh = high;
      minLow = low;
      minAt = at;
    } else if (high > maxHigh || (high === maxHigh && low > maxLow)) {
      maxHigh = high;
      maxLow = low;
      maxAt = at;
    }
  }
  return [minAt, maxAt];
}

const floats: FindExtremes = ({ view, size, width }) => {
  let min = Number.POSITIVE_INFINITY;
  let max = Number.NEGATIVE_INFINITY;
  let minAt = 0;
  let maxAt = 0;
  for (let at = 0; at < size; at += width) {
    const value = width === 4 ? view.getFloat32(at, true) : view.getFloat64(at, true);
    if (Number.isNaN(value)) return undefined;
    if (value < min) {
      min = value;
      minAt = at;
    }
    if (value > max) {
      max = value;
      maxAt = at;
    }
  }
  return [minAt, maxAt];
};

/** Byte by byte, unsigned but for the first byte of a `signed` value. */
function byteStrings({ view, size, width }: Column, signed: boolean): [number, number] {
  const skip = width === 0 ? 4 : 0;
  let minLength = width || view.getInt32(0, true);
  let maxLength = minLength;
  let minAt = skip;
  let maxAt = skip;
  // The extremes so far first differ in the word at `fork`. Most values show there that they lie between the two.
  let fork = 0;
  let flip = 0;
  let lowWord = 0;
  let highWord = 0;
  for (let at = skip + minLength + skip, length = 0; at <= size - width; at += length + skip) {
    length = width || view.getInt32(at - 4, true);
    if (length >= fork + 4 && sharedWordBytes(view, at, minAt, fork) === fork) {
      const word = view.getInt32(at + fork) ^ flip;
      if (word > lowWord && word < highWord) continue;
    }
    if (precedes(view, at, length, minAt, minLength, signed)) {
      minAt = at;
      minLength = length;
    } else if (precedes(view, maxAt, maxLength, at, length, signed)) {
      maxAt = at;
      maxLength = length;
    } else continue;
    fork = sharedWordBytes(view, minAt, maxAt, Math.min(minLength, maxLength, comparedBytes) & ~3);
    flip = fork === 0 && signed ? 0 : signBit;
    lowWord = paddedWord(view, minAt + fork, minLength - fork) ^ flip;
    highWord = paddedWord(view, maxAt + fork, maxLength - fork) ^ flip;
  }
  return [minAt - skip, maxAt - skip];
}

/** How many leading bytes two values share, counted in whole words up to `limit`. */
function sharedWordBytes(view: DataView, a: number, b: number, limit: number): number {
  let shared = 0;
  while (shared < limit && view.getInt32(a + shared, true) === view.getInt32(b + shared, true)) shared += 4;
  return shared;
}

function paddedWord(view: DataView, at: number, length: number): number {
  let word = 0;
  for (let i = 0; i < 4; i++) word = (word << 8) | (i < length ? view.getUint8(at + i) : 0);
  return word;
}

function precedes(view: DataView, a: number, lengthA: number, b: number, lengthB: number, signed: boolean): boolean {
  const compared = Math.min(lengthA, lengthB, comparedBytes);
  for (let i = sharedWordBytes(view, a, b, compared & ~3); i < compared; i++) {
    const sign = i === 0 && signed ? 0x80 : 0;
    const difference = (view.getUint8(a + i) ^ sign) - (view.getUint8(b + i) ^ sign);
    if (difference !== 0) return difference < 0;
  }
  return lengthA < lengthB;
}
