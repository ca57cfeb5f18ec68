// An array is a dimension count, a flag and an element type, then a length and a first index for each dimension,
// then the elements, which are laid out like the cells of a row.
import type { Column } from '../../../columns/column.ts';
import { Cells, type Decode } from '../../../columns/decode/cells.ts';
import { UnfitValue } from '../../../columns/unfit-value.ts';
import { locate } from './cells.ts';

export function array(decodeItems: Decode, items: Column): Decode {
  const elements = new Cells();
  let cursors = new Int32Array(1024);
  return (cells, column) => {
    const { view, starts, count, totalBytes } = cells;
    if (totalBytes / 4 > cursors.length) cursors = new Int32Array(totalBytes >> 1);
    let total = 0;
    for (let i = 0; i < count; i++) {
      const start = starts[i] as number;
      const length = elementCount(view, start);
      for (let k = 0, at = start + 20; k < length; k++, at += 4 + Math.max(view.getInt32(at), 0)) cursors[total++] = at;
      column.view.setInt32(column.size + i * 4, length, true);
    }
    column.size += count * 4;
    locate(elements, cells, cursors, total, items);
    decodeItems(elements, items);
  };
}

function elementCount(view: DataView, start: number): number {
  const dimensions = view.getInt32(start);
  if (dimensions === 0) return 0;
  if (dimensions > 1) throw new UnfitValue('an array of several dimensions');
  if (view.getInt32(start + 16) !== 1) throw new UnfitValue('an array whose first index is not 1');
  return view.getInt32(start + 12);
}
