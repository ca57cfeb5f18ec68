import type { ByteBuffer } from '../../columns/byte-buffer.ts';

const wire = { true: 1, false: 2, i8: 3, i32: 5, i64: 6, binary: 8, list: 9, struct: 12 } as const;

/**
 * Writes one struct in Thrift's compact protocol. Its fields go in rising order of id, no more than 15 apart, and
 * `end` closes it. Parquet's integers are never negative.
 */
export class Struct {
  private readonly out: ByteBuffer;
  private lastId = 0;

  constructor(out: ByteBuffer) {
    this.out = out;
  }

  bool(id: number, value: boolean): this {
    return this.field(id, value ? wire.true : wire.false);
  }

  i8(id: number, value: number): this {
    this.field(id, wire.i8).out.byte(value);
    return this;
  }

  i32(id: number, value: number): this {
    this.field(id, wire.i32).out.varint(value * 2);
    return this;
  }

  i64(id: number, value: number): this {
    this.field(id, wire.i64).out.varint(value * 2);
    return this;
  }

  binary(id: number, value: Uint8Array | string): this {
    this.field(id, wire.binary).bytes(typeof value === 'string' ? Buffer.from(value) : value);
    return this;
  }

  struct(id: number, write?: (struct: Struct) => void): this {
    const struct = new Struct(this.field(id, wire.struct).out);
    write?.(struct);
    struct.end();
    return this;
  }

  i32List(id: number, values: readonly number[]): this {
    this.list(id, wire.i32, values.length);
    for (const value of values) this.out.varint(value * 2);
    return this;
  }

  binaryList(id: number, values: readonly Uint8Array[]): this {
    this.list(id, wire.binary, values.length);
    for (const value of values) this.bytes(value);
    return this;
  }

  structList<T>(id: number, items: readonly T[], write: (struct: Struct, item: T) => void): this {
    this.list(id, wire.struct, items.length);
    for (const item of items) {
      const struct = new Struct(this.out);
      write(struct, item);
      struct.end();
    }
    return this;
  }

  /** A list of `count` structs that were encoded earlier, one after another. */
  encodedList(id: number, count: number, structs: Uint8Array): this {
    this.list(id, wire.struct, count);
    this.out.append(structs);
    return this;
  }

  end(): void {
    this.out.byte(0);
  }

  private field(id: number, type: number): this {
    this.out.byte(((id - this.lastId) << 4) | type);
    this.lastId = id;
    return this;
  }

  private list(id: number, type: number, length: number): void {
    this.field(id, wire.list).out.byte((Math.min(length, 15) << 4) | type);
    if (length >= 15) this.out.varint(length);
  }

  private bytes(value: Uint8Array): void {
    this.out.varint(value.length);
    this.out.append(value);
  }
}
