import { exactPowers } from './doubles.ts';

const smallestNormal = 2 ** -126;

/** The double nearest to `digits` times ten to the `exponent`, or NaN if reading it as a float32 could go either way. */
function candidate(digits: number, exponent: number): number {
  const power = exactPowers[Math.abs(exponent)];
  if (power !== undefined) return exponent < 0 ? digits / power : digits * power;
  // Rounding to a double can land just between two float32s, and then round on to the wrong one (7.038531e-26).
  const value = Number(`${digits}e${exponent}`);
  const mirrored = 2 * value - Math.fround(value);
  return Math.fround(mirrored) === mirrored && mirrored !== value ? Number.NaN : value;
}

/** The double that prints as the shortest decimal which reads back as this float32. */
export function shortestFloat32(value: number): number {
  if (value === 0 || !Number.isFinite(value)) return value;
  if (value < 0) return -shortestFloat32(-value);
  // At most one six-digit decimal reads as a given normal float32, so no shorter one needs trying.
  for (let exponent = Math.floor(Math.log10(value)) - (value < smallestNormal ? 0 : 5); ; exponent--) {
    const scaled = value * (exactPowers[-exponent] ?? 10 ** -exponent);
    const digits = Math.floor(scaled);
    const below = candidate(digits, exponent);
    const above = candidate(digits + 1, exponent);
    const belowIsNearer = scaled - digits < 0.5 || (scaled - digits === 0.5 && digits % 2 === 0);
    if (Math.fround(below) === value && (belowIsNearer || Math.fround(above) !== value)) return below;
    if (Math.fround(above) === value) return above;
  }
}
