import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect } from 'vitest';
import { duckdb, parquet } from './duckdb.ts';

export function filesUnder(folder: string): string[] {
  const entries = existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : [];
  return entries
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort();
}

/** What a `**\/*.parquet` reader opens. */
export function globbedParts(folder: string): string[] {
  return filesUnder(folder).filter((path) => path.endsWith('.parquet'));
}

/** What a reader of the commit logs under the folder opens. */
export function committedParts(folder: string): string[] {
  return filesUnder(folder)
    .filter((path) => /\/_commits\/\d+\.json$/.test(path))
    .flatMap((path) => {
      const record = JSON.parse(readFileSync(path, 'utf8'));
      const parts: { path: string }[] = record.kind === 'commit' ? record.manifest.parts : [];
      return parts.map((part) => join(dirname(path), '..', part.path));
    })
    .sort();
}

/** Every value of the column in the parts, as numbers in order, duplicates included. */
export async function idsIn(parts: readonly string[], column = 'id'): Promise<number[]> {
  if (parts.length === 0) return [];
  const [row] = await duckdb<{ ids: number[] }>(
    `SELECT list(${column}::int ORDER BY ${column}::int) AS ids FROM ${parquet(parts)}`,
  );
  return row?.ids ?? [];
}

export function upTo(last: number, first = 1): number[] {
  return Array.from({ length: last - first + 1 }, (_, at) => first + at);
}

/** Both kinds of reader get exactly these ids, and no half-written part is left about. */
export async function expectDelivered(folder: string, ids: readonly number[], column = 'id'): Promise<void> {
  const committed = committedParts(folder);
  expect(globbedParts(folder)).toEqual(committed);
  expect(await idsIn(committed, column)).toEqual(ids);
  expect(filesUnder(folder).filter((path) => /^\..*\.parquet/.test(basename(path)))).toEqual([]);
}
