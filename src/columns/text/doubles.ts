import type { ByteBuffer } from '../byte-buffer.ts';
import { insertPoint, writeNatural } from './numbers.ts';

/** The powers of ten that a double holds exactly. */
export const exactPowers = Float64Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));

/** Appends the shortest digits that read back as the value, with no exponent: `1.5`, `100`, `-0`, `NaN`, `inf`. */
export function writePositional(out: ByteBuffer, value: number): void {
  if (value < 0 || Object.is(value, -0)) out.byte(0x2d);
  const size = Math.abs(value);
  if (Number.isSafeInteger(size)) writeNatural(out, size, 1);
  else if (!(size >= 1e-5 && size < 1e15 && writeFractional(out, size))) out.ascii(spelledOut(size));
}

/** As Arrow displays a float: `.0` on whole numbers, and an exponent outside `from` to before `to`. */
export function writeDisplayed(out: ByteBuffer, value: number, from: number, to: number): void {
  const size = Math.abs(value);
  if (size !== 0 && Number.isFinite(size) && (size < from || size >= to)) {
    out.ascii(value.toExponential().replace('+', ''));
  } else {
    writePositional(out, value);
    if (Number.isInteger(value)) out.ascii('.0');
  }
}

function spelledOut(size: number): string {
  if (!Number.isFinite(size)) return Number.isNaN(size) ? 'NaN' : 'inf';
  const [mantissa = '', power] = size.toExponential().split('e');
  const digits = mantissa.replace('.', '');
  const whole = Number(power) + 1;
  if (whole <= 0) return `0.${'0'.repeat(-whole)}${digits}`;
  return whole < digits.length ? `${digits.slice(0, whole)}.${digits.slice(whole)}` : digits.padEnd(whole, '0');
}

const bits = new DataView(new ArrayBuffer(8));
/** Far above the rounding error in `low` below, which is under 1e-7. */
const doubt = 1e-6;

/**
 * Finds the digits that `String` would, several times sooner, or returns false where the choice is too close to call.
 * The value is scaled to 17 digits without error. Its shortest form is then the nearest multiple of 100, 10 or 1 that
 * lies within half the gap to the neighbouring doubles. (A power of two has a narrower gap below it, but in this range
 * it is exactly such a multiple of 100.)
 */
function writeFractional(out: ByteBuffer, size: number): boolean {
  bits.setFloat64(0, size);
  const exponent = bits.getUint32(0) >>> 20;
  let scale = 16 - Math.floor((exponent - 1023) * Math.LOG10E * Math.LN2);
  if (size * (exactPowers[scale] as number) >= 1e17) scale--;
  const power = exactPowers[scale] as number;
  bits.setUint32(0, (exponent - 53) << 20);
  bits.setUint32(4, 0);
  const halfGap = bits.getFloat64(0) * power;

  const scaled = size * power;
  const high = Math.floor(scaled / 1e8);
  const low = scaled - high * 1e8 + productError(size, power, scaled);
  for (let step = 100; step >= 1; step /= 10) {
    const nearest = Math.floor(low / step + 0.5) * step;
    const distance = Math.abs(low - nearest);
    if (distance > halfGap + doubt) continue;
    if (distance > Math.min(halfGap, step / 2) - doubt) return false;
    const carry = Math.floor(nearest / 1e8);
    writeNatural(out, high + carry, scale - 7);
    writeNatural(out, nearest - carry * 1e8, 8);
    for (; out.data[out.size - 1] === 0x30; out.size--) scale--;
    insertPoint(out, scale);
    return true;
  }
  return false;
}

/** What rounding took from `product`, which is `a * b`: Dekker's method, on halves of 26 bits. */
function productError(a: number, b: number, product: number): number {
  const highA = highHalf(a);
  const highB = highHalf(b);
  return highA * highB - product + highA * (b - highB) + (a - highA) * highB + (a - highA) * (b - highB);
}

function highHalf(value: number): number {
  const spread = value * (2 ** 27 + 1);
  return spread - (spread - value);
}
