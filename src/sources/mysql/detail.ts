import type { Shape } from '../source.ts';
import { columnNamed } from '../sql/statements.ts';
import type { StoredColumn } from './types.ts';

/** `Shape.detail`. */
export interface Detail {
  columns: StoredColumn[];
  /** The storage engine of `Shape.table`; a view has none. */
  engine: string | undefined;
  /** The query yields the same names and types alone as it does in a FROM clause. */
  runsBare: boolean;
}

export function detailOf(shape: Shape): Detail {
  return shape.detail as Detail;
}

export function storedColumn(shape: Shape, name: string): StoredColumn {
  return detailOf(shape).columns[shape.columns.indexOf(columnNamed(shape, name))] as StoredColumn;
}
