import { oneLine } from './terminal.ts';
import { padded, widthOf } from './text-width.ts';

type Cell = string | number | boolean | null | undefined;

/** Aligned columns under their headings. */
export function tableText<Row>(rows: readonly Row[], columns: Record<string, (row: Row) => Cell>): string {
  const cells = rows.map((row) => Object.values(columns).map((cell) => oneLine(`${cell(row) ?? '-'}`)));
  const lines = [Object.keys(columns), ...cells];
  const widths = Object.keys(columns).map((_, at) =>
    lines.reduce((widest, line) => Math.max(widest, widthOf(line[at] ?? '')), 0),
  );
  return lines
    .map((line) =>
      line
        .map((text, at) => padded(text, widths[at] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
