import { isUtf8 } from 'node:buffer';
import { ByteBuffer } from '../../columns/byte-buffer.ts';
import { Column } from '../../columns/column.ts';
import type { ColumnType } from '../../columns/types.ts';
import { RivetError } from '../../errors/rivet-error.ts';
import type { BatchSink } from '../source.ts';
import { afterName, afterValue, bsonTypes, findId } from './elements.ts';
import { type JsonMode, Transcoder } from './extended-json.ts';

type Sink = Pick<BatchSink, 'batchBytes' | 'write'>;

/** Turns documents into batches of `_id` and `document`. */
export class RowWriter {
  /** The BSON types of the `_id` values so far. */
  readonly idTypes = new Set<number | undefined>();
  readonly #mode: JsonMode;
  readonly #ids: TextColumn;
  readonly #documents: TextColumn;
  #wireBytes = 0;

  constructor([id, document]: readonly ColumnType[], mode: JsonMode) {
    this.#mode = mode;
    this.#ids = new TextColumn(id ?? { kind: 'string' });
    this.#documents = new TextColumn(document ?? { kind: 'json' });
  }

  /** Takes a BSON array of documents. The last of them may stay behind until `flush`. */
  async write(array: Buffer, sink: Sink): Promise<void> {
    const ids = new Transcoder(array, this.#ids.out, 'relaxed');
    const documents = new Transcoder(array, this.#documents.out, this.#mode);
    for (let at = 4; array[at]; ) {
      const start = afterName(array, at + 1);
      const id = this.#appendId(array, ids, findId(array, start));
      const text = this.#documents.open();
      at = documents.value(bsonTypes.object, start);
      this.#documents.close(text);
      // The server stores whatever bytes a client calls a string.
      if (documents.tookNonAscii() && !isUtf8(this.#documents.since(text))) throw notUtf8(this.#ids.since(id));
      this.#wireBytes += at - start;
      if (this.#wireBytes >= sink.batchBytes) await this.flush(sink);
    }
  }

  async flush(sink: Sink): Promise<void> {
    const [ids, documents] = [this.#ids.finish(), this.#documents.finish()];
    if (ids.rows > 0) await sink.write({ rows: ids.rows, columns: [ids, documents] });
    this.#ids.clear();
    this.#documents.clear();
    this.#wireBytes = 0;
  }

  /** Returns where its text starts. */
  #appendId(array: Buffer, json: Transcoder, element: number | undefined): number {
    if (element === undefined) return this.#ids.appendNull();
    const type = array[element];
    const at = afterName(array, element + 1);
    const text = this.#ids.open();
    this.idTypes.add(type);
    if (type === bsonTypes.objectId) json.hex(at);
    else if (type === bsonTypes.string) this.#ids.out.append(array.subarray(at + 4, afterValue(array, type, at) - 1));
    else json.value(type, at);
    this.#ids.close(text);
    return text;
  }
}

function notUtf8(id: Buffer): RivetError {
  return new RivetError(
    'SOURCE_VALUE_UNREPRESENTABLE',
    `Column "document": the document with _id ${id.toString('utf8', 0, 200)} holds text that is not UTF-8, ` +
      'which JSON cannot carry. Correct the document, or export a view that leaves it out.',
  );
}

/** A column whose values are written in place before their length is known. */
class TextColumn {
  readonly out = new ByteBuffer();
  readonly #column: Column;

  constructor(type: ColumnType) {
    this.#column = new Column(type);
  }

  /** Starts a value, and returns where its text starts. */
  open(): number {
    this.out.uint32(0);
    return this.out.size;
  }

  close(start: number): void {
    const length = this.out.size - start;
    this.out.view.setUint32(start - 4, length, true);
    this.#column.longest = Math.max(this.#column.longest, length);
    this.#addRow(1);
  }

  appendNull(): number {
    this.#column.nulls++;
    this.#addRow(0);
    return this.out.size;
  }

  since(start: number): Buffer {
    return this.out.data.subarray(start, this.out.size);
  }

  /** The column, which shares the bytes until `clear`. */
  finish(): Column {
    const { data, view, size } = this.out;
    return Object.assign(this.#column, { data, view, size });
  }

  clear(): void {
    this.#column.clear();
    this.out.clear();
  }

  #addRow(valid: 0 | 1): void {
    this.#column.reserve(1, 0);
    this.#column.valid[this.#column.rows++] = valid;
  }
}
