/** The upper half of an unsigned 32-bit product. A double's error is far below the 2^32 that it is divided by. */
function multiplyHigh(a: number, b: number): number {
  return (((a >>> 0) * (b >>> 0) - (Math.imul(a, b) >>> 0)) * 2 ** -32 + 0.5) | 0;
}

/** An unsigned 64-bit number in two 32-bit halves, changed in place. Arithmetic wraps, and nothing is allocated. */
export class Uint64 {
  high = 0;
  low = 0;

  static of(value: bigint): Uint64 {
    return new Uint64().setBigInt(value);
  }

  set(high: number, low: number): this {
    this.high = high | 0;
    this.low = low | 0;
    return this;
  }

  /** Takes the low 64 bits. */
  setBigInt(value: bigint): this {
    return this.set(Number(BigInt.asIntN(32, value >> 32n)), Number(BigInt.asIntN(32, value)));
  }

  toBigInt(): bigint {
    return (BigInt(this.high >>> 0) << 32n) | BigInt(this.low >>> 0);
  }

  load(view: DataView, at: number): this {
    return this.set(view.getInt32(at + 4, true), view.getInt32(at, true));
  }

  xor(high: number, low: number): this {
    return this.set(this.high ^ high, this.low ^ low);
  }

  xorLoaded(view: DataView, at: number): this {
    return this.xor(view.getInt32(at + 4, true), view.getInt32(at, true));
  }

  /** XORs in the number shifted right, by 1 to 63 bits. */
  xorShifted(bits: number): this {
    const { high, low } = this;
    return bits < 32
      ? this.xor(high >>> bits, (high << (32 - bits)) | (low >>> bits))
      : this.xor(0, high >>> (bits - 32));
  }

  add(high: number, low: number): this {
    const sum = (this.low + low) | 0;
    const carry = ((this.low & low) | ((this.low | low) & ~sum)) >>> 31;
    return this.set(this.high + high + carry, sum);
  }

  multiply({ high, low }: Uint64): this {
    const crossed = Math.imul(this.low, high) + Math.imul(this.high, low);
    return this.set(multiplyHigh(this.low, low) + crossed, Math.imul(this.low, low));
  }

  /** Adds the two halves of the 128-bit product of `a` and `b`, XORed together. */
  addFoldedProduct(aHigh: number, aLow: number, bHigh: number, bLow: number): this {
    const second = (multiplyHigh(aLow, bLow) >>> 0) + (Math.imul(aLow, bHigh) >>> 0) + (Math.imul(aHigh, bLow) >>> 0);
    const crossed = (multiplyHigh(aLow, bHigh) >>> 0) + (multiplyHigh(aHigh, bLow) >>> 0);
    const third = crossed + (Math.imul(aHigh, bHigh) >>> 0) + ((second * 2 ** -32) | 0);
    const fourth = multiplyHigh(aHigh, bHigh) + ((third * 2 ** -32) | 0);
    return this.add(second ^ fourth, Math.imul(aLow, bLow) ^ third);
  }
}
