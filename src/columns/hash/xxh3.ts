// XXH3 with seed 0, for the short inputs that come once per row or value. The library hashes the other lengths: a call
// into it, with the BigInt that it returns, costs several times what hashing a short input here does.

import type { ByteBuffer } from '../byte-buffer.ts';
import { nativeXxh3 } from './library.ts';
import { Uint64 } from './uint64.ts';

const secretBytes = Buffer.from(
  'b8fe6c3923a44bbe7c01812cf721ad1cded46de9839097db7240a4a4b7b3671fcb79e64eccc0e578825ad07dccff7221' +
    'b8084674f743248ee03590e6813a264c3c2852bb91c300cb88d0658b1b532ea371644897a20df94e3819ef46a9deacd8' +
    'a8fa763fe39c343ff9dcbbc7c70b4f1d8a51e04bcdb45931c89f7ec9d9787364eac5ac8334d3ebc3',
  'hex',
);
const secret = new DataView(secretBytes.buffer, secretBytes.byteOffset, secretBytes.length);
const prime1 = Uint64.of(0x9e3779b185ebca87n);
const prime2 = Uint64.of(0xc2b2ae3d27d4eb4fn);
const prime3 = Uint64.of(0x165667b19e3779f9n);
const mixer1 = Uint64.of(0x165667919e3779f9n);
const mixer2 = Uint64.of(0x9fb21c651e98df25n);

const hash = new Uint64();
const otherLane = new Uint64();
const left = new Uint64();
const right = new Uint64();

/** XXH3-64. The result lasts until the next hash. */
export function hash64(input: ByteBuffer): Uint64 {
  const { view, size } = input;
  if (size === 0 || size > 128) return hash.setBigInt(nativeXxh3.xxh64(input.contents()));
  if (size <= 3) return hashUpTo3(view, size);
  if (size <= 8) return hashUpTo8(view, size);
  if (size <= 16) return hashUpTo16(view, size);
  hash.set(0, size).multiply(prime1);
  for (let at = 0; at * 2 < size; at += 16) {
    mix16(hash, view, at, at * 2);
    mix16(hash, view, size - 16 - at, at * 2 + 16);
  }
  return avalanche(hash);
}

/** The low 64 bits of XXH3-128. The result lasts until the next hash. */
export function hash128Low(input: ByteBuffer): Uint64 {
  const { view, size } = input;
  if (size <= 16 || size > 240) return hash.setBigInt(nativeXxh3.xxh128(input.contents()));
  hash.set(0, size).multiply(prime1);
  otherLane.set(0, 0);
  if (size <= 128) {
    for (let at = ((size - 1) >> 5) * 16; at >= 0; at -= 16) mix32(view, at, size - 16 - at, at * 2);
  } else {
    for (let at = 0; at < 128; at += 32) mix32(view, at, at + 16, at);
    avalanche(hash);
    avalanche(otherLane);
    for (let at = 128; at + 32 <= size; at += 32) mix32(view, at, at + 16, at - 125);
    mix32(view, size - 16, size - 32, 103);
  }
  return avalanche(hash.add(otherLane.high, otherLane.low));
}

function hashUpTo3(view: DataView, size: number): Uint64 {
  const combined = (view.getUint8(size >> 1) << 24) | (view.getUint8(0) << 16) | (size << 8) | view.getUint8(size - 1);
  hash.set(0, combined ^ secret.getInt32(0, true) ^ secret.getInt32(4, true));
  return hash.multiply(prime2).xorShifted(29).multiply(prime3).xorShifted(32);
}

function hashUpTo8(view: DataView, size: number): Uint64 {
  hash
    .set(view.getInt32(0, true), view.getInt32(size - 4, true))
    .xorLoaded(secret, 8)
    .xorLoaded(secret, 16);
  const { high, low } = hash;
  // Rotated left by 49 bits, and by 24.
  hash.xor((low << 17) | (high >>> 15), (high << 17) | (low >>> 15));
  hash.xor((high << 24) | (low >>> 8), (low << 24) | (high >>> 8));
  hash.multiply(mixer2).xor(0, (hash.high >>> 3) + size);
  return hash.multiply(mixer2).xorShifted(28);
}

function hashUpTo16(view: DataView, size: number): Uint64 {
  left.load(view, 0).xorLoaded(secret, 24).xorLoaded(secret, 32);
  right
    .load(view, size - 8)
    .xorLoaded(secret, 40)
    .xorLoaded(secret, 48);
  hash.set(swapBytes(left.low), swapBytes(left.high)).add(right.high, right.low).add(0, size);
  return avalanche(hash.addFoldedProduct(left.high, left.low, right.high, right.low));
}

function swapBytes(value: number): number {
  return (value << 24) | ((value & 0xff00) << 8) | ((value >>> 8) & 0xff00) | (value >>> 24);
}

function mix16(lane: Uint64, view: DataView, at: number, secretAt: number): void {
  lane.addFoldedProduct(
    view.getInt32(at + 4, true) ^ secret.getInt32(secretAt + 4, true),
    view.getInt32(at, true) ^ secret.getInt32(secretAt, true),
    view.getInt32(at + 12, true) ^ secret.getInt32(secretAt + 12, true),
    view.getInt32(at + 8, true) ^ secret.getInt32(secretAt + 8, true),
  );
}

function mix32(view: DataView, first: number, second: number, secretAt: number): void {
  mixLane(hash, view, first, second, secretAt);
  mixLane(otherLane, view, second, first, secretAt + 16);
}

function mixLane(lane: Uint64, view: DataView, mixed: number, added: number, secretAt: number): void {
  mix16(lane, view, mixed, secretAt);
  left.load(view, added).add(view.getInt32(added + 12, true), view.getInt32(added + 8, true));
  lane.xor(left.high, left.low);
}

function avalanche(value: Uint64): Uint64 {
  return value.xorShifted(37).multiply(mixer1).xorShifted(32);
}
