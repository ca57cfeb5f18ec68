import { Column } from '../../columns/column.ts';
import { isText, type ScalarType } from '../../columns/types.ts';
import { comparedBytes, extremesFinder, type FindExtremes } from './extremes.ts';

/** A longer value is cut, to keep the footer small. It is less than `comparedBytes`, so a cut value is known as one. */
const longestBound = 64;

export interface Bound {
  bytes: Uint8Array;
  /** False for a bound that is not itself a value of the column. */
  exact: boolean;
}

export interface Bounds {
  min: Bound;
  max: Bound;
}

/** The lowest and highest values of a column chunk. */
export class Statistics {
  private readonly type: ScalarType;
  private readonly findExtremes: FindExtremes;
  /** The two extremes of each page. */
  private readonly candidates: Column;
  private ordered = true;

  constructor(type: ScalarType) {
    this.type = type;
    this.candidates = new Column(type);
    this.findExtremes = extremesFinder(type);
  }

  add(values: Column): void {
    if (values.size === 0) return;
    const extremes = this.findExtremes(values);
    if (!extremes) this.ordered = false;
    for (const at of extremes ?? []) this.keep(valueAt(values, at));
  }

  /**
   * A chunk with a NaN has no bounds. Readers disagree on where NaN sorts, and some would skip its rows on the word
   * of bounds that leave it out.
   */
  bounds(): Bounds | undefined {
    const extremes = this.ordered && this.candidates.size > 0 && this.findExtremes(this.candidates);
    if (!extremes) return undefined;
    const min = Buffer.from(valueAt(this.candidates, extremes[0]));
    const max = Buffer.from(valueAt(this.candidates, extremes[1]));
    if (this.type.kind === 'float32' || this.type.kind === 'float64') {
      signZero(min, 0x80);
      signZero(max, 0);
    }
    const upper = upperBound(max, isText(this.type));
    return upper && { min: lowerBound(min, isText(this.type)), max: upper };
  }

  clear(): void {
    this.candidates.clear();
    this.ordered = true;
  }

  private keep(value: Buffer): void {
    const { candidates } = this;
    candidates.reserve(0, 4 + value.length);
    if (candidates.width === 0) candidates.size = candidates.data.writeUint32LE(value.length, candidates.size);
    candidates.data.set(value, candidates.size);
    candidates.size += value.length;
  }
}

function valueAt({ data, view, width }: Column, at: number): Buffer {
  if (width > 0) return data.subarray(at, at + width);
  return data.subarray(at + 4, at + 4 + Math.min(view.getUint32(at, true), comparedBytes));
}

/** The two zeros compare equal, so the format asks for -0 as a minimum and +0 as a maximum. */
function signZero(float: Buffer, sign: number): void {
  if ((float.length === 4 ? float.readFloatLE() : float.readDoubleLE()) === 0) float[float.length - 1] = sign;
}

function cut(value: Buffer, text: boolean): Buffer {
  let end = longestBound;
  while (text && ((value[end] as number) & 0xc0) === 0x80) end--;
  return value.subarray(0, end);
}

function lowerBound(value: Buffer, text: boolean): Bound {
  return value.length <= longestBound ? { bytes: value, exact: true } : { bytes: cut(value, text), exact: false };
}

/** A cut value is raised at its last byte or character that can be. */
function upperBound(value: Buffer, text: boolean): Bound | undefined {
  if (value.length <= longestBound) return { bytes: value, exact: true };
  const prefix = cut(value, text);
  const units = text ? Array.from(prefix.toString(), (character) => character.codePointAt(0) ?? 0) : [...prefix];
  const last = units.findLastIndex((unit) => unit < (text ? 0x10ffff : 0xff));
  const unit = units[last];
  if (unit === undefined) return undefined;
  // The surrogates, from U+D800, are not characters.
  const raised = [...units.slice(0, last), unit === 0xd7ff ? 0xe000 : unit + 1];
  return { bytes: text ? Buffer.from(String.fromCodePoint(...raised)) : Buffer.from(raised), exact: false };
}
