import { ByteBuffer } from './byte-buffer.ts';
import { Cell, type Render } from './cell.ts';
import { Column } from './column.ts';
import type { ColumnType, ScalarType } from './types.ts';

/** Gives a column's values in another form. The result lasts until the next call. */
export type Recode = (column: Column) => Column;

export function itemOf(type: ColumnType): ScalarType {
  return type.kind === 'list' ? type.item : type;
}

/** The type with `item` in place of its own scalar: a list stays a list. */
export function withItem(type: ColumnType, item: ScalarType): ColumnType {
  return type.kind === 'list' ? { kind: 'list', item } : item;
}

/** Replaces each value, or each element of a list, by what `render` makes of it. NULL stays NULL. */
export function recoder(from: ColumnType, to: ColumnType, render: Render): Recode {
  const cell = new Cell(itemOf(from));
  const result = new Column(to);
  const values = result.items ?? result;
  const out = new ByteBuffer();
  const prefix = values.width === 0 ? 4 : 0;
  return (column) => {
    const source = column.items ?? column;
    result.clear();
    out.clear();
    cell.open(source);
    for (let row = 0; row < source.rows; row++) {
      if (!cell.next()) continue;
      if (prefix) out.uint32(0);
      const start = out.size;
      render(cell, out);
      if (!prefix) continue;
      out.view.setUint32(start - prefix, out.size - start, true);
      values.longest = Math.max(values.longest, out.size - start);
    }
    fill(values, source, out.contents());
    if (column.items) fill(result, column, column.data.subarray(0, column.size));
    return result;
  };
}

/** Gives an empty column these bytes, under the rows and NULLs of `model`. */
function fill(target: Column, model: Column, bytes: Buffer): void {
  target.reserve(model.rows, bytes.length);
  target.valid.set(model.valid.subarray(0, model.rows));
  target.size = bytes.copy(target.data);
  target.rows = model.rows;
  target.nulls = model.nulls;
}
