// The text of BSON's scalars, written from their bytes. Through `Date` and `Decimal128` it took half of a read's time.
import { Decimal128 } from 'mongodb';
import type { ByteBuffer } from '../../columns/byte-buffer.ts';
import { insertPoint, writeInteger, writeNatural } from '../../columns/text/numbers.ts';
import { writeClock, writeDate, writeFraction } from '../../columns/text/times.ts';

const [quote, minus, backslash] = [0x22, 0x2d, 0x5c];
const word = 2 ** 32;
const msPerDay = 86_400_000;
const decimalBias = 6176;
/** By byte, as `JSON.stringify` writes them. */
const escapes = Array.from({ length: backslash + 1 }, (_, byte) =>
  JSON.stringify(String.fromCharCode(byte)).slice(1, -1),
);
/** The two hex digits of each byte, as one big-endian 16-bit word. */
const hexPairs = Uint16Array.from({ length: 256 }, (_, byte) =>
  Buffer.from(byte.toString(16).padStart(2, '0')).readUInt16BE(),
);

export function writeObjectId(out: ByteBuffer, source: DataView, at: number): void {
  out.reserve(24);
  const { view, size } = out;
  for (let index = 0; index < 12; index++)
    view.setUint16(size + index * 2, hexPairs[source.getUint8(at + index)] as number);
  out.size += 24;
}

/**
 * Writes the bytes as a quoted string, and tells whether any was beyond ASCII. Four at a time are copied, for as long
 * as none of them needs an escape.
 */
export function writeString(out: ByteBuffer, source: DataView, start: number, end: number): boolean {
  let seen = 0;
  out.byte(quote);
  for (let index = start; index < end; ) {
    out.reserve(end - index);
    const { view } = out;
    let { size } = out;
    for (; index + 4 <= end; index += 4, size += 4) {
      const bytes = source.getInt32(index, true);
      if (needsEscape(bytes)) break;
      view.setInt32(size, bytes, true);
      seen |= bytes;
    }
    for (; index < end; index++, size++) {
      const byte = source.getUint8(index);
      if (byte < 0x20 || byte === quote || byte === backslash) break;
      view.setUint8(size, byte);
      seen |= byte;
    }
    out.size = size;
    if (index < end) out.ascii(escapes[source.getUint8(index++)] as string);
  }
  out.byte(quote);
  return (seen & 0x80808080) !== 0;
}

/** A subtraction sets the top bit of a byte that was below what is subtracted: 0x20, or 1 where the XOR left zero. */
function needsEscape(bytes: number): boolean {
  const below = (bytes - 0x20202020) | ((bytes ^ 0x22222222) - 0x01010101) | ((bytes ^ 0x5c5c5c5c) - 0x01010101);
  return (below & ~bytes & 0x80808080) !== 0;
}

/** Exact if it is a safe integer, and never one otherwise. */
export function readInt64(source: DataView, at: number): number {
  return source.getInt32(at + 4, true) * word + source.getUint32(at, true);
}

export function writeInt64(out: ByteBuffer, source: DataView, at: number): void {
  const value = readInt64(source, at);
  if (Number.isSafeInteger(value)) writeInteger(out, value, 1);
  else out.ascii(String(source.getBigInt64(at, true)));
}

/** The shortest text that reads back exactly, and that no reader takes for an integer. */
export function writeDouble(out: ByteBuffer, value: number): void {
  out.ascii(Object.is(value, -0) ? '-0' : String(value));
  if (Number.isInteger(value) && Math.abs(value) < 1e21) out.ascii('.0');
}

/** With a coefficient below 2^53 and up to six places, a decimal is never written with an exponent. */
export function writeDecimal(out: ByteBuffer, source: DataView, at: number): void {
  const top = source.getInt32(at + 12, true);
  const places = decimalBias - ((top >>> 17) & 0x3fff);
  const small =
    (top & 0x1ffff) === 0 && source.getInt32(at + 8, true) === 0 && source.getUint32(at + 4, true) < 2 ** 21;
  if (small && places >= 0 && places <= 6) {
    if (top < 0) out.byte(minus);
    writeNatural(out, readInt64(source, at), places + 1);
    if (places > 0) insertPoint(out, places);
  } else out.ascii(new Decimal128(new Uint8Array(source.buffer, source.byteOffset + at, 16)).toString());
}

/** ISO 8601 in UTC, with no fraction on a whole second. */
export function writeInstant(out: ByteBuffer, ms: number): void {
  const days = Math.floor(ms / msPerDay);
  const ofDay = (ms - days * msPerDay) | 0;
  writeDate(out, days);
  out.ascii('T');
  writeClock(out, (ofDay / 1000) | 0);
  writeFraction(out, ofDay % 1000, 3, true);
  out.ascii('Z');
}
