import type { ByteBuffer } from './byte-buffer.ts';
import { type Batch, Column } from './column.ts';
import type { ColumnType } from './types.ts';

/** Walks down a column. After `next` has found a value, its bytes are `start` to before `end` of `data`. */
export class Cell {
  readonly width: number;
  /** Walks the elements of a list: step it `view.getUint32(start, true)` times for each list that is found. */
  readonly items: Cell | undefined;
  data: Buffer;
  view: DataView;
  start = 0;
  end = 0;
  private valid: Uint8Array;
  private row = 0;

  constructor(type: ColumnType) {
    const empty = new Column(type);
    this.width = empty.width;
    this.items = type.kind === 'list' ? new Cell(type.item) : undefined;
    this.data = empty.data;
    this.view = empty.view;
    this.valid = empty.valid;
  }

  /** Moves to just before the column's first row. */
  open(column: Column): void {
    this.data = column.data;
    this.view = column.view;
    this.valid = column.valid;
    this.row = this.start = this.end = 0;
    if (column.items) this.items?.open(column.items);
  }

  /** Moves to the next row, and says whether it holds a value. */
  next(): boolean {
    if (this.valid[this.row++] === 0) return false;
    if (this.width === 0) {
      this.start = this.end + 4;
      this.end = this.start + this.view.getUint32(this.end, true);
    } else {
      this.start = this.end;
      this.end += this.width;
    }
    return true;
  }

  /** Appends the next `rows` rows to a column of the same type, and moves past them. */
  copyRows(rows: number, target: Column): void {
    const { row, end } = this;
    let elements = 0;
    for (let i = 0; i < rows; i++) {
      if (!this.next()) target.nulls++;
      else if (this.items) elements += this.view.getUint32(this.start, true);
      else if (this.width === 0) target.longest = Math.max(target.longest, this.end - this.start);
    }
    target.reserve(rows, this.end - end);
    target.valid.set(this.valid.subarray(row, this.row), target.rows);
    target.rows += rows;
    target.size += this.data.copy(target.data, target.size, end, this.end);
    if (target.items) this.items?.copyRows(elements, target.items);
  }
}

/** Appends some form of the value that the cell is on. */
export type Render = (cell: Cell, out: ByteBuffer) => void;

/** One column of every batch, with the way to render its values. */
export interface RenderedColumn {
  index: number;
  cell: Cell;
  render: Render;
}

export function openCells(columns: readonly RenderedColumn[], batch: Batch): void {
  for (const { index, cell } of columns) cell.open(batch.columns[index] as Column);
}
