import { isUtf8 } from 'node:buffer';
import { Column } from '../../columns/column.ts';
import type { ColumnType } from '../../columns/types.ts';
import { RivetError } from '../../errors/rivet-error.ts';
import type { BatchSink } from '../source.ts';
import { afterName, bsonTypes, findId } from './elements.ts';
import { type JsonMode, maxExpansion, Transcoder } from './extended-json.ts';
import { JsonBytes } from './json-bytes.ts';

type Sink = Pick<BatchSink, 'batchBytes' | 'write'>;

/** Turns documents into batches of `_id` and `document`. */
export class RowWriter {
  /** The BSON types of the `_id` values so far. */
  readonly idTypes = new Set<number | undefined>();
  readonly #mode: JsonMode;
  readonly #ids: Column;
  readonly #documents: Column;
  readonly #out = new JsonBytes();
  #wireBytes = 0;

  constructor([id, document]: readonly ColumnType[], mode: JsonMode) {
    this.#mode = mode;
    this.#ids = new Column(id ?? { kind: 'string' });
    this.#documents = new Column(document ?? { kind: 'json' });
  }

  /** Takes a BSON array of documents. The last of them may stay behind until `flush`. */
  async write(array: Buffer, sink: Sink): Promise<void> {
    const ids = new Transcoder(array, this.#out, 'relaxed');
    const documents = new Transcoder(array, this.#out, this.#mode);
    for (let at = 4; array[at]; ) {
      const start = afterName(array, at + 1);
      const size = array.readUInt32LE(start);
      const idText = this.#ids.size + 4;
      this.#appendId(array, ids, findId(array, start), size);
      this.#open(this.#documents, size);
      documents.value(bsonTypes.object, start);
      if (this.#out.beyondAscii) this.#requireUtf8(idText);
      this.#finish(this.#documents);
      at = start + size;
      this.#wireBytes += size;
      if (this.#wireBytes >= sink.batchBytes) await this.flush(sink);
    }
  }

  async flush(sink: Sink): Promise<void> {
    const columns = [this.#ids, this.#documents];
    if (this.#ids.rows > 0) await sink.write({ rows: this.#ids.rows, columns });
    for (const column of columns) column.clear();
    this.#wireBytes = 0;
  }

  #appendId(array: Buffer, json: Transcoder, element: number | undefined, documentSize: number): void {
    const ids = this.#ids;
    this.#open(ids, documentSize);
    if (element === undefined) {
      ids.valid[ids.rows++] = 0;
      ids.nulls++;
      return;
    }
    const type = array[element];
    const at = afterName(array, element + 1);
    this.idTypes.add(type);
    if (type === bsonTypes.objectId) json.hex(at);
    else if (type !== bsonTypes.string) json.value(type, at);
    else this.#out.at += array.copy(ids.data, this.#out.at, at + 4, at + 3 + array.readUInt32LE(at));
    this.#finish(ids);
  }

  /** The room that the worst case needs is mostly never touched, and so takes no memory. */
  #open(column: Column, documentSize: number): void {
    column.reserve(1, 4 + documentSize * maxExpansion);
    this.#out.aim(column.data, column.view, column.size + 4);
  }

  #finish(column: Column): void {
    const length = this.#out.at - column.size - 4;
    column.view.setUint32(column.size, length, true);
    column.size = this.#out.at;
    column.longest = Math.max(column.longest, length);
    column.valid[column.rows++] = 1;
  }

  /** The server stores whatever bytes a client calls a string. */
  #requireUtf8(idText: number): void {
    if (isUtf8(this.#documents.data.subarray(this.#documents.size + 4, this.#out.at))) return;
    const id = this.#ids.data.toString('utf8', idText, Math.min(this.#ids.size, idText + 200));
    throw new RivetError(
      'SOURCE_VALUE_UNREPRESENTABLE',
      `Column "document": the document with _id ${id} holds text that is not UTF-8, which JSON cannot carry. ` +
        'Correct the document, or export a view that leaves it out.',
    );
  }
}
