import { ByteBuffer } from './byte-buffer.ts';
import { Cell, openCells, type Render, type RenderedColumn } from './cell.ts';
import type { Batch, Column } from './column.ts';
import { hash128Low } from './hash/xxh3.ts';
import { textRenderer } from './text/text-renderer.ts';
import type { ColumnType, Field } from './types.ts';

/** Returns a function that stores, for each row, the low 64 bits of the XXH3-128 of the columns at `covered`. */
export function rowHasher(
  fields: readonly Field[],
  covered: readonly number[],
): (batch: Batch, hashes: Column) => void {
  const input = new ByteBuffer();
  const columns = covered.map((index): RenderedColumn => {
    const { type } = fields[index] as Field;
    return { index, cell: new Cell(type), render: framed(type) };
  });
  return (batch, hashes) => {
    openCells(columns, batch);
    for (let row = 0; row < batch.rows; row++) {
      input.clear();
      for (const { cell, render } of columns) {
        if (cell.next()) render(cell, input);
        else input.byte(0);
      }
      const { high, low } = hash128Low(input);
      hashes.view.setInt32(row * 8, low, true);
      hashes.view.setInt32(row * 8 + 4, high, true);
    }
  };
}

/** A 1, then the text's length and the text, or a list's length and its elements: no two rows give the same bytes. */
function framed(type: ColumnType): Render {
  if (type.kind === 'list') {
    const renderItem = framed(type.item);
    return ({ view, start, items }, out) => {
      const count = view.getUint32(start, true);
      out.byte(1);
      out.uint32(count);
      for (let i = 0; i < count; i++) {
        if (items?.next()) renderItem(items, out);
        else out.byte(0);
      }
    };
  }
  const renderText = textRenderer(type, 'display');
  return (cell, out) => {
    out.reserve(5);
    out.data[out.size] = 1;
    out.size += 5;
    const textStart = out.size;
    renderText(cell, out);
    out.view.setUint32(textStart - 4, out.size - textStart, true);
  };
}
