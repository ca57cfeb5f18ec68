import { type ColumnType, widthOf } from './types.ts';

/**
 * A run of one column's values, laid out as Parquet's PLAIN encoding so that a writer can copy it whole.
 * NULLs take no room in `data`; the other values follow one another:
 *
 * - bool: one byte, 0 or 1
 * - integers and floats: little-endian, int16 in four bytes
 * - date, time, timestamp: little-endian days since 1970, microseconds since midnight, units since 1970
 * - decimal: the unscaled two's complement; little-endian in 4 or 8 bytes, big-endian in 16 or 32
 * - uuid: its 16 bytes
 * - text and binary: a little-endian 32-bit length, then the bytes; text is valid UTF-8
 * - list: a little-endian 32-bit element count, with the elements in `items`
 */
export class Column {
  readonly type: ColumnType;
  readonly width: number;
  readonly items: Column | undefined;
  rows = 0;
  nulls = 0;
  /** 1 for each row that holds a value, 0 for a NULL. */
  valid: Uint8Array = new Uint8Array(64);
  data: Buffer = Buffer.allocUnsafeSlow(256);
  view: DataView = new DataView(this.data.buffer);
  /** Bytes of `data` in use. */
  size = 0;
  /** The byte length of the longest text or binary value. Whoever appends one keeps this true. */
  longest = 0;

  constructor(type: ColumnType) {
    this.type = type;
    this.width = widthOf(type);
    this.items = type.kind === 'list' ? new Column(type.item) : undefined;
  }

  /** Makes room for more rows and bytes. It may replace `valid`, `data` and `view`, so read them afterwards. */
  reserve(rows: number, bytes: number): void {
    if (this.rows + rows > this.valid.length) {
      const valid = new Uint8Array(Math.max(this.rows + rows, this.valid.length * 2));
      valid.set(this.valid);
      this.valid = valid;
    }
    if (this.size + bytes > this.data.length) {
      const data = Buffer.allocUnsafeSlow(Math.max(this.size + bytes, this.data.length * 2));
      this.data.copy(data, 0, 0, this.size);
      this.data = data;
      this.view = new DataView(data.buffer);
    }
  }

  /** Adds every row of another column of the same type. */
  append(other: Column): void {
    this.reserve(other.rows, other.size);
    this.valid.set(other.valid.subarray(0, other.rows), this.rows);
    this.size += other.data.copy(this.data, this.size, 0, other.size);
    this.rows += other.rows;
    this.nulls += other.nulls;
    this.longest = Math.max(this.longest, other.longest);
    if (other.items) this.items?.append(other.items);
  }

  clear(): void {
    this.rows = this.nulls = this.size = this.longest = 0;
    this.items?.clear();
  }
}

/** The same rows of every column, in field order. */
export interface Batch {
  rows: number;
  columns: readonly Column[];
}
