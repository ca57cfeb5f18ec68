import type { Column } from '../../../columns/column.ts';

/** The values of one column in a run of rows, NULLs left out. A value's length is in the four bytes before it. */
export class Cells {
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = new DataView(this.bytes.buffer);
  /** Where each of the first `count` values starts. */
  starts = new Int32Array(1024);
  count = 0;
  totalBytes = 0;
  longest = 0;

  /** Takes the next cell at each of `rows` cursors, and appends to `column` whether it holds a value. */
  locate(from: { bytes: Buffer; view: DataView }, cursors: Int32Array, rows: number, column: Column): void {
    if (rows > this.starts.length) this.starts = new Int32Array(rows * 2);
    column.reserve(rows, rows * column.width);
    const { view } = from;
    const { starts } = this;
    const { valid, rows: firstRow } = column;
    let count = 0;
    let totalBytes = 0;
    let longest = 0;
    for (let row = 0; row < rows; row++) {
      const start = (cursors[row] as number) + 4;
      const length = view.getInt32(start - 4);
      if (length < 0) {
        valid[firstRow + row] = 0;
        cursors[row] = start;
      } else {
        valid[firstRow + row] = 1;
        cursors[row] = start + length;
        starts[count++] = start;
        totalBytes += length;
        if (length > longest) longest = length;
      }
    }
    column.rows += rows;
    column.nulls += rows - count;
    this.bytes = from.bytes;
    this.view = view;
    this.count = count;
    this.totalBytes = totalBytes;
    this.longest = longest;
  }
}

/** Appends the values to the column, or throws `UnfitValue`. Values of a fixed width already have room. */
export type Decode = (cells: Cells, column: Column) => void;
