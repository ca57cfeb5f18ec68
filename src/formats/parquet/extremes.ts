import type { Column } from '../../columns/column.ts';
import type { ScalarType } from '../../columns/types.ts';

/** Where a column's lowest and highest values start, or `undefined` if one of them has no place in the order. */
export type FindExtremes = (values: Column) => [min: number, max: number] | undefined;

/** Text and binary are ordered by this many leading bytes at most. */
export const comparedBytes = 68;

/** The search in the sort order that Parquet defines for the type. It needs at least one value. */
export function extremesFinder(type: ScalarType, width: number): FindExtremes {
  if (type.kind === 'bool') return booleans;
  if (type.kind === 'float32' || type.kind === 'float64') return floats;
  if (width === 4) return int32s;
  if (width === 8) return (values) => int64s(values, type.kind === 'uint64' ? signBit : 0);
  return (values) => byteStrings(values, type.kind === 'decimal' ? 0 : signBit);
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

/** Big-endian order. `flip` applies to the first word, which is signed in a decimal. */
function byteStrings({ view, size, width }: Column, flip: number): [number, number] {
  const skip = width === 0 ? 4 : 0;
  let minLength = width || view.getInt32(0, true);
  let maxLength = minLength;
  let minAt = skip;
  let maxAt = skip;
  for (let at = skip + minLength; at < size; ) {
    const length = width || view.getInt32(at, true);
    at += skip;
    if (precedes(view, at, length, minAt, minLength, flip)) {
      minAt = at;
      minLength = length;
    } else if (precedes(view, maxAt, maxLength, at, length, flip)) {
      maxAt = at;
      maxLength = length;
    }
    at += length;
  }
  return [minAt - skip, maxAt - skip];
}

function precedes(view: DataView, a: number, lengthA: number, b: number, lengthB: number, firstFlip: number): boolean {
  const shared = Math.min(lengthA, lengthB, comparedBytes);
  let i = 0;
  for (let flip = firstFlip; i + 4 <= shared; i += 4, flip = signBit) {
    const wordA = view.getInt32(a + i) ^ flip;
    const wordB = view.getInt32(b + i) ^ flip;
    if (wordA !== wordB) return wordA < wordB;
  }
  for (; i < shared; i++) {
    const difference = view.getUint8(a + i) - view.getUint8(b + i);
    if (difference !== 0) return difference < 0;
  }
  return lengthA < lengthB;
}
