import { Column } from '../../../columns/column.ts';
import { converter } from '../../../columns/convert.ts';
import { type ColumnType, type Field, typeName } from '../../../columns/types.ts';
import { UnfitValue } from '../../../columns/unfit-value.ts';
import { RivetError } from '../../../errors/rivet-error.ts';
import { array } from './array.ts';
import { Cells, type Decode } from './cells.ts';
import * as fixed from './fixed.ts';
import { interval } from './interval.ts';
import { numeric } from './numeric.ts';
import * as text from './text.ts';

const codecs = { ...fixed, ...text, interval };

export type Codec = keyof typeof codecs | 'numeric';

/** How a column's bytes are read. Where `type` is not the field's own, they are converted afterwards. */
export interface Decoding {
  /** What the server is asked to send. */
  format: 'binary' | 'text';
  /** Of the values, or of an array's elements. */
  codec: Codec;
  type: ColumnType;
}

const mebibyte = 1024 * 1024;

/** Fills one column from cells as the protocol lays them out: a 32-bit length, -1 for NULL, then the bytes. */
export class ColumnDecoder {
  readonly column: Column;
  readonly #field: Field;
  readonly #maxValueMb: number;
  readonly #cells = new Cells();
  readonly #decoded: Column;
  readonly #decode: Decode;
  readonly #convert: ReturnType<typeof converter>;

  /** A `maxValueMb` of 0 is no limit. */
  constructor(field: Field, { codec, type }: Decoding, maxValueMb: number) {
    this.#field = field;
    this.#maxValueMb = maxValueMb;
    this.#decoded = new Column(type);
    this.#decode = decoderOf(codec, this.#decoded);
    this.#convert = typeName(type) === typeName(field.type) ? undefined : converter(type, field.type);
    this.column = this.#convert ? new Column(field.type) : this.#decoded;
  }

  /** Appends the cell at each of `rows` cursors, and moves the cursors past them. */
  append(from: { bytes: Buffer; view: DataView }, cursors: Int32Array, rows: number): void {
    this.#cells.locate(from, cursors, rows, this.#decoded);
    this.checkLength(this.#cells.longest);
    try {
      this.#decode(this.#cells, this.#decoded);
      this.#convert?.(this.#decoded, this.column);
    } catch (thrown) {
      throw thrown instanceof UnfitValue ? thrown.inColumn(this.#field) : thrown;
    }
    if (this.#convert) this.#decoded.clear();
  }

  checkLength(bytes: number): void {
    if (this.#maxValueMb === 0 || bytes <= this.#maxValueMb * mebibyte) return;
    throw new RivetError(
      'SOURCE_VALUE_TOO_LARGE',
      `Column "${this.#field.name}" holds a value of ${(bytes / mebibyte).toFixed(1)} MB, and \`tuning.max_value_mb\` ` +
        `is ${this.#maxValueMb}. Raise it, or leave the column out.`,
    );
  }
}

function decoderOf(codec: Codec, { type, items }: Column): Decode {
  if (items) return array(decoderOf(codec, items), items);
  if (codec !== 'numeric') return codecs[codec];
  if (type.kind === 'decimal') return numeric(type.precision, type.scale);
  throw new RivetError('INTERNAL_SOURCE_INVARIANT', `A numeric cannot be decoded into ${typeName(type)}.`);
}
