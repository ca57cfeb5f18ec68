import type { ByteBuffer } from '../../columns/byte-buffer.ts';

type SmallIntegers = Uint8Array | Uint16Array;

/** Appends values of up to 16 bits each, lowest bit first, padded with zeros to a whole group of eight. */
export function packBits(out: ByteBuffer, values: SmallIntegers, count: number, bitWidth: number): void {
  const bytes = Math.ceil(count / 8) * bitWidth;
  out.reserve(bytes + 4);
  const { view } = out;
  const end = out.size + bytes;
  let at = out.size;
  let pending = 0;
  let bits = 0;
  for (let i = 0; i < count; i++) {
    pending |= (values[i] as number) << bits;
    bits += bitWidth;
    if (bits >= 16) {
      view.setUint16(at, pending, true);
      at += 2;
      pending >>>= 16;
      bits -= 16;
    }
  }
  for (; at < end; at += 2, pending = 0) view.setUint16(at, pending, true);
  out.size = end;
}

/** Appends one run of the RLE and bit-packing hybrid: `count` times the same value. */
export function writeRepeated(out: ByteBuffer, value: number, count: number, bitWidth: number): void {
  out.varint(count * 2);
  out.byte(value & 0xff);
  if (bitWidth > 8) out.byte(value >> 8);
}

/** Appends the values as a single run of the hybrid. Shorter repeats are left for the codec to find. */
export function writeRun(out: ByteBuffer, values: SmallIntegers, count: number, bitWidth: number): void {
  const first = values[0] as number;
  let same = 1;
  while (same < count && values[same] === first) same++;
  if (same === count) {
    writeRepeated(out, first, count, bitWidth);
  } else {
    out.varint(Math.ceil(count / 8) * 2 + 1);
    packBits(out, values, count, bitWidth);
  }
}
