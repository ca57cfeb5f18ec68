import type { Column } from '../../../columns/column.ts';
import type { Cells, WireBytes } from '../../../columns/decode/cells.ts';

/** Takes the next cell at each of `rows` cursors, and appends to `column` whether it holds a value. */
export function locate(cells: Cells, from: WireBytes, cursors: Int32Array, rows: number, column: Column): void {
  cells.open(from, rows, column);
  const { view, starts, lengths } = cells;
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
      starts[count] = start;
      lengths[count++] = length;
      totalBytes += length;
      if (length > longest) longest = length;
    }
  }
  cells.close(rows, count, totalBytes, longest, column);
}
