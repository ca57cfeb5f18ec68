import type { Log } from '../log/log.ts';
import type { Shape, Source, Term } from '../sources/source.ts';
import { findColumn } from './find-column.ts';
import type { Scope, Slice, Work } from './plan.ts';

/** More slices than workers, so that a slow slice does not leave the others idle at the end. */
const slicesPerWorker = 4;
const fewestRows = 1000;
const rowsWhenUnknown = 100_000;

/** One slice, or several when the scope is large enough to share among `parallel` workers. */
export async function splitForSpeed(
  source: Source,
  shape: Shape,
  { folder, where }: Scope,
  { orderBy, parallel, log }: { orderBy: Term[]; parallel: number; log: Log },
): Promise<Work[]> {
  const whole: Slice = { kind: 'slice', span: { kind: 'whole', folder }, where, orderBy };
  if (parallel === 1) return [whole];
  const { rows } = await source.estimate({ shape, where });
  if (rows && rows <= fewestRows) return [whole];

  const count = parallel * slicesPerWorker;
  const ordered = (column: string): boolean => !findColumn(shape, column, 'parallel').unordered;
  const terms = shape.keys.find((key) => key.columns.every(ordered))?.columns.map((column) => ({ column }));
  if (terms) {
    const last = await source.edge({ shape, where }, terms, 'highest');
    const size = rows ? Math.max(Math.ceil(rows / count), fewestRows) : rowsWhenUnknown;
    return last ? [{ kind: 'pages', folder, where, orderBy, terms, last, size }] : [];
  }
  const pieces = await source.splitStorage?.(shape, count);
  if (pieces) return pieces.map((piece) => ({ ...whole, where: [...where, piece] }));
  log(
    'warn',
    '`parallel` has no key to split on, so one worker reads it all. Use `mode: chunked` with a `chunk_column`.',
  );
  return [whole];
}
