import type { Column } from '../../../columns/column.ts';
import { converter } from '../../../columns/convert.ts';
import type { Decode, WireBytes } from '../../../columns/decode/cells.ts';
import { ColumnFiller } from '../../../columns/decode/column-filler.ts';
import { bytes, text } from '../../../columns/decode/text.ts';
import { type ColumnType, type Field, isInteger, isTemporal, typeName } from '../../../columns/types.ts';
import { type ColumnDefinition, lengthAt, prefixBytes, type WireType } from '../protocol.ts';
import { ownType } from '../types.ts';
import { decimal } from './decimal.ts';
import { type IntegerKind, integer, long, uuid, word } from './fixed.ts';
import { date, time, timestamp } from './temporal.ts';

/** How a column's bytes are read. Where `type` is not the field's own, they are converted afterwards. */
interface Decoding {
  decode: Decode;
  type: ColumnType;
}

/** Rows of the binary protocol: a zero byte, a bitmap of NULLs that starts at bit 2, then the other values. */
export interface Run {
  rows: number;
  starts: Int32Array;
  /** Where each row's next value is. */
  cursors: Int32Array;
}

/** Every other value follows its length. */
const fixedBytes: Partial<Record<WireType, number>> = {
  tinyint: 1,
  smallint: 2,
  year: 2,
  mediumint: 4,
  int: 4,
  bigint: 8,
  float: 4,
  double: 8,
};

/** `undefined` when the column cannot be read as `type`. */
export function decodingAs(type: ColumnType, wire: ColumnDefinition): Decoding | undefined {
  const decoding = directDecoding(type, wire);
  return typeName(decoding.type) === typeName(type) || converter(decoding.type, type) ? decoding : undefined;
}

/** Straight into `wanted` where a decoder can do that, else into the nearest type. */
function directDecoding(wanted: ColumnType, wire: ColumnDefinition): Decoding {
  const own = ownType(wire);
  switch (own.kind) {
    case 'bool':
    case 'int16':
    case 'int32':
    case 'int64':
    case 'uint64': {
      const widest = wire.unsigned ? 'uint64' : 'int64';
      const kind = isInteger(wanted) || wanted.kind === 'bool' ? (wanted.kind as IntegerKind) : widest;
      return { decode: integer(fixedBytes[wire.type] ?? 8, wire.unsigned, kind), type: { kind } };
    }
    case 'float32':
    case 'float64':
      return { decode: own.kind === 'float32' ? word : long, type: own };
    case 'decimal': {
      const type = wanted.kind === 'decimal' ? wanted : own;
      return { decode: decimal(type.precision, type.scale), type };
    }
    case 'date':
    case 'time':
      return { decode: own.kind === 'date' ? date : time, type: own };
    case 'timestamp':
      return { decode: timestamp, type: wanted.kind === 'timestamp' ? { ...wanted, unit: 'us' } : own };
    default:
      if (wanted.kind === 'binary') return { decode: bytes, type: wanted };
      if (wanted.kind === 'uuid' && own.kind === 'uuid') return { decode: uuid, type: own };
      if (wanted.kind === 'uuid' && own.kind === 'binary') return { decode: bytes, type: own };
      return { decode: text, type: ['text', 'enum', own.kind].includes(wanted.kind) ? wanted : { kind: 'string' } };
  }
}

/** Fills one column from the rows of a binary result. */
export class ColumnDecoder extends ColumnFiller {
  /** Read as NULL, and not yet reported. */
  zeroDates = 0;
  readonly #decode: Decode;
  readonly #nullByte: number;
  readonly #nullBit: number;
  readonly #fixedBytes: number;
  readonly #isDate: boolean;

  constructor(field: Field, index: number, wire: ColumnDefinition, { decode, type }: Decoding, maxValueMb: number) {
    super(field, type, maxValueMb);
    this.#decode = decode;
    this.#nullByte = 1 + ((index + 2) >> 3);
    this.#nullBit = 1 << ((index + 2) & 7);
    this.#fixedBytes = fixedBytes[wire.type] ?? 0;
    this.#isDate = isTemporal(type);
  }

  /** Appends the value at each row's cursor, and moves the cursors past them. */
  append(from: WireBytes, run: Run): void {
    this.cells.open(from, run.rows, this.decoded);
    this.#locate(from.view, run, this.decoded);
    this.fill(this.#decode);
  }

  /** Passes over this column's value in a row that is still arriving, and refuses it if it is too long. */
  skip(view: DataView, rowStart: number, at: number): number {
    if (view.getUint8(rowStart + this.#nullByte) & this.#nullBit) return at;
    if (this.#fixedBytes > 0) return at + this.#fixedBytes;
    this.checkLength(lengthAt(view, at));
    return at + prefixBytes(view.getUint8(at)) + lengthAt(view, at);
  }

  #locate(view: DataView, { rows, starts: rowStarts, cursors }: Run, column: Column): void {
    const { starts, lengths } = this.cells;
    const { valid, rows: firstRow } = column;
    const [nullByte, nullBit, fixed] = [this.#nullByte, this.#nullBit, this.#fixedBytes];
    let count = 0;
    let totalBytes = 0;
    let longest = 0;
    for (let row = 0; row < rows; row++) {
      valid[firstRow + row] = 0;
      if (view.getUint8((rowStarts[row] as number) + nullByte) & nullBit) continue;
      const at = cursors[row] as number;
      const length = fixed || lengthAt(view, at);
      const start = fixed ? at : at + prefixBytes(view.getUint8(at));
      cursors[row] = start + length;
      if (length === 0 && this.#isDate) {
        this.zeroDates++;
        continue;
      }
      valid[firstRow + row] = 1;
      starts[count] = start;
      lengths[count++] = length;
      totalBytes += length;
      if (length > longest) longest = length;
    }
    this.cells.close(rows, count, totalBytes, longest, column);
  }
}
