import { ByteBuffer } from './byte-buffer.ts';
import { Cell, openCells, type Render, type RenderedColumn } from './cell.ts';
import type { Batch } from './column.ts';
import { Uint64 } from './hash/uint64.ts';
import { hash64 } from './hash/xxh3.ts';
import { renderBytes } from './text/text-renderer.ts';
import { type ColumnType, type Field, isText, type ScalarType } from './types.ts';

export interface ColumnChecksums {
  add(batch: Batch): void;
  /** One unsigned decimal for each field. */
  sums(): string[];
}

/**
 * For each column, the sum mod 2^64 of the XXH3-64 of every value that is not NULL, each after its row's key.
 * Manifests with no `checksum_render` fold the hashes by `xor` instead.
 */
export function columnChecksums(
  fields: readonly Pick<Field, 'name' | 'type'>[],
  keyColumn?: string,
  fold: 'add' | 'xor' = 'add',
): ColumnChecksums {
  const summed = (): RenderedColumn[] =>
    fields.flatMap(({ type }, index) => {
      const render = checksumBytes(type);
      return render ? [{ index, cell: new Cell(type), render }] : [];
    });
  const columns = summed();
  const keys = summed().filter(({ index }) => fields[index]?.name === keyColumn);
  const sums = fields.map(() => new Uint64());
  const input = new ByteBuffer();
  return {
    add(batch) {
      openCells([...keys, ...columns], batch);
      for (let row = 0; row < batch.rows; row++) {
        input.clear();
        for (const { cell, render } of keys) if (cell.next()) render(cell, input);
        const keySize = input.size;
        for (const { index, cell, render } of columns) {
          if (!cell.next()) continue;
          input.size = keySize;
          render(cell, input);
          const { high, low } = hash64(input);
          sums[index]?.[fold](high, low);
        }
      }
    },
    sums: () => sums.map((sum) => String(sum.toBigInt())),
  };
}

/** A value as Arrow holds it, or `undefined` for the types that the algorithm leaves at 0. */
function checksumBytes(type: ColumnType): Render | undefined {
  switch (type.kind) {
    case 'int16':
      return ({ view, start }, out) => out.copy(view, start, start + 2);
    case 'decimal':
      return type.precision <= 18 ? renderWidened : renderReversed;
    case 'timestamp':
      return type.unit === 'us' ? renderBytes : undefined;
    case 'list':
      return listBytes(type.item);
    default:
      return renderBytes;
  }
}

const renderWidened: Render = ({ view, start, end }, out) => {
  out.copy(view, start, end);
  const sign = view.getInt8(end - 1) >> 7;
  for (let size = end - start; size < 16; size += 4) out.uint32(sign);
};

const renderReversed: Render = ({ view, start, end }, out) => {
  for (let at = end - 4; at >= start; at -= 4) out.uint32(view.getUint32(at));
};

const elementTags = ['null', 'bool', 'int16', 'int32', 'int64', 'float32', 'float64', 'text'];

function listBytes(item: ScalarType): Render | undefined {
  const tag = elementTags.indexOf(isText(item) ? 'text' : item.kind);
  const renderItem = checksumBytes(item);
  if (tag < 0 || !renderItem) return undefined;
  return ({ view, start, items }, out) => {
    for (let left = view.getUint32(start, true); left > 0; left--) {
      const present = items?.next();
      out.byte(present ? tag : 0);
      out.uint32(0);
      const itemStart = out.size;
      if (items && present) renderItem(items, out);
      out.view.setUint32(itemStart - 4, out.size - itemStart, true);
    }
  };
}
