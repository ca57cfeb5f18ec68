import type { Field } from '../columns/types.ts';
import type { Quality } from '../config/settings.ts';
import { RivetError } from '../errors/rivet-error.ts';
import type { Log } from '../log/log.ts';
import type { Tally } from './tally.ts';

export function checkQualityColumns(quality: Quality, fields: readonly Field[]): void {
  const names = fields.map((field) => field.name);
  const ruled = [...quality.nullRatioMax.map(([column]) => column), ...quality.uniqueColumns];
  const unknown = ruled.find((column) => !names.includes(column));
  if (unknown === undefined) return;
  throw new RivetError(
    'CONFIG_QUALITY_COLUMN_UNKNOWN',
    `\`quality\` names '${unknown}', which the export does not read. Name one of: ${names.join(', ')}.`,
  );
}

/** Judges the whole run, and names every rule that it breaks. */
export function enforceQuality(quality: Quality, fields: readonly Field[], tally: Tally, log: Log): void {
  const { rowCountMin = 0, rowCountMax = Number.POSITIVE_INFINITY } = quality;
  const { rows } = tally;
  const nullsIn = (column: string): number => tally.nulls[fields.findIndex(({ name }) => name === column)] ?? 0;
  const faults: string[] = [];
  if (rows < rowCountMin) faults.push(`${rows} rows are fewer than row_count_min (${rowCountMin})`);
  if (rows > rowCountMax) faults.push(`${rows} rows are more than row_count_max (${rowCountMax})`);
  for (const [column, most] of quality.nullRatioMax) {
    const nulls = nullsIn(column);
    if (nulls / rows > most)
      faults.push(`'${column}' is NULL in ${nulls} of ${rows} rows, over null_ratio_max (${most})`);
  }
  for (const [at, column] of quality.uniqueColumns.entries()) {
    const { chunks, bytes } = tally.digests[at] ?? { chunks: [], bytes: 0 };
    const isPartial = bytes / 8 < rows - nullsIn(column);
    if (isPartial) log('warn', `Only the first ${bytes / 8} values of '${column}' were checked (unique_max_entries).`);
    const duplicates = countDuplicates(chunks, bytes);
    if (duplicates > 0) faults.push(`'${column}' has ${isPartial ? 'at least ' : ''}${duplicates} duplicate values`);
  }
  if (faults.length === 0) return;
  throw new RivetError(
    'RUN_QUALITY_FAILED',
    `The quality gate failed, so nothing was committed: ${faults.join('; ')}. Correct the data or the rule.`,
  );
}

function countDuplicates(chunks: readonly Buffer[], bytes: number): number {
  const joined = Buffer.alloc(bytes);
  let size = 0;
  for (const chunk of chunks) size += chunk.copy(joined, size);
  const sorted = new BigUint64Array(joined.buffer, joined.byteOffset, bytes / 8).sort();
  let duplicates = 0;
  for (let at = 1; at < sorted.length; at++) if (sorted[at] === sorted[at - 1]) duplicates++;
  return duplicates;
}
