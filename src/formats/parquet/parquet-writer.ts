import { Cell } from '../../columns/cell.ts';
import { type Batch, Column } from '../../columns/column.ts';
import type { ByteSink, PartWriter } from '../format.ts';
import { SinkQueue } from '../sink-queue.ts';
import { type ChunkEncoder, weightOf } from './column-chunk.ts';
import { Footer, type FooterTemplate, magic } from './footer.ts';
import type { PageCompressor } from './page-compressor.ts';

/** What the parts of one format share. */
export interface ParquetSetup {
  encoders: readonly ChunkEncoder[];
  footer: FooterTemplate;
  rowGroupBytes: number;
  rowGroupRows: number;
  newCompressor(): PageCompressor;
}

/** Gathers batches into row groups. The source waits while a group is written, so only one is ever in memory. */
export class ParquetWriter implements PartWriter {
  private readonly setup: ParquetSetup;
  private readonly sink: ByteSink;
  private readonly queue = new SinkQueue();
  private readonly footer: Footer;
  private compressor: PageCompressor;
  /** Bytes that go out with the next write: a small file then takes only one. */
  private readonly unsent: Uint8Array[] = [magic];
  private groupRows = 0;
  private groupWeight = 0;
  private unwrittenWeight = 0;
  /** What the last row group came to, for each byte of its weight. */
  private ratio = 1;

  constructor(setup: ParquetSetup, sink: ByteSink) {
    this.setup = setup;
    this.sink = sink;
    this.footer = new Footer(setup.footer);
    this.compressor = setup.newCompressor();
  }

  /** Ignores the pages of an open group, even finished ones, so that where a file ends never depends on timing. */
  get size(): number {
    return this.footer.offset + Math.round(this.unwrittenWeight * this.ratio) + this.footer.size;
  }

  write(batch: Batch): Promise<void> | undefined {
    if (this.groupRows + batch.rows > this.setup.rowGroupRows) this.addInPieces(batch);
    else if (batch.rows > 0) this.add(batch);
    return this.queue.backlog?.then(() => this.compressor.backPressure()) ?? this.compressor.backPressure();
  }

  finish(): Promise<void> {
    if (this.groupRows > 0) return this.endRowGroup(true);
    return this.queue.add(() => this.sink.write([...this.unsent, this.footer.encode()]));
  }

  abandon(): Promise<void> {
    return this.queue.abandon();
  }

  private add({ rows, columns }: Batch): void {
    const weight = columns.reduce((total, column) => total + weightOf(column), 0);
    if (this.groupRows > 0 && this.groupWeight + weight > this.setup.rowGroupBytes) this.endRowGroup(false);
    for (const [index, encoder] of this.setup.encoders.entries())
      encoder.add(columns[index] as Column, this.compressor);
    this.groupRows += rows;
    this.groupWeight += weight;
    this.unwrittenWeight += weight;
  }

  private addInPieces(batch: Batch): void {
    const pieces = batch.columns.map((column) => {
      const cell = new Cell(column.type);
      cell.open(column);
      return { cell, piece: new Column(column.type) };
    });
    for (let left = batch.rows; left > 0; ) {
      if (this.groupRows === this.setup.rowGroupRows) this.endRowGroup(false);
      const rows = Math.min(left, this.setup.rowGroupRows - this.groupRows);
      for (const { cell, piece } of pieces) {
        piece.clear();
        cell.copyRows(rows, piece);
      }
      this.add({ rows, columns: pieces.map(({ piece }) => piece) });
      left -= rows;
    }
  }

  private endRowGroup(last: boolean): Promise<void> {
    const { compressor, footer, groupRows, groupWeight } = this;
    const chunks = this.setup.encoders.map((encoder) => encoder.end(compressor));
    this.compressor = this.setup.newCompressor();
    this.groupRows = this.groupWeight = 0;
    return this.queue.add(async () => {
      await compressor.drain();
      const start = footer.offset;
      footer.addRowGroup(chunks, groupRows);
      this.ratio = (footer.offset - start) / groupWeight;
      this.unwrittenWeight -= groupWeight;
      const pieces = this.unsent.splice(0);
      for (const { pages } of chunks) for (const page of pages) pieces.push(...page.stored);
      if (last) pieces.push(footer.encode());
      await this.sink.write(pieces);
      compressor.release();
    });
  }
}
