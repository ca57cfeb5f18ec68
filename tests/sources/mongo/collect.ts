import type { Column } from '../../../src/columns/column.ts';
import type { BatchSink } from '../../../src/sources/source.ts';

type Row = [id: string | null, document: string];

/** A sink that keeps the rows of a MongoDB read as text. */
export function collector(fetchRows = 1000): BatchSink & { rows: Row[] } {
  const rows: Row[] = [];
  return {
    rows,
    fetchRows,
    batchBytes: 4096,
    nulled() {},
    write({ columns }) {
      const [ids = [], documents = []] = columns.map(textsOf);
      for (const [row, id] of ids.entries()) rows.push([id, String(documents[row])]);
      return undefined;
    },
  };
}

function textsOf({ rows, valid, data }: Column): (string | null)[] {
  let at = 0;
  return Array.from({ length: rows }, (_, row) => {
    if (!valid[row]) return null;
    const start = at + 4;
    at = start + data.readUInt32LE(at);
    return data.toString('utf8', start, at);
  });
}
