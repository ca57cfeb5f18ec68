import { createHash } from 'node:crypto';

/** Leaves room for the rest of a part's file name, of 255 bytes at most. */
const mostBytes = 128;

/**
 * For each table, a name for its export and its folder. It is one plain path segment with no placeholder or glob in
 * it, and differs from the others even on a file system that folds case. Only names that clash get a suffix.
 */
export function exportNames(tables: readonly string[]): string[] {
  const taken = new Set<string>();
  const claim = (name: string): boolean => taken.size < taken.add(name.normalize('NFKC').toUpperCase()).size;
  const names = new Map<string, string>();
  // A table whose name needs no change has the first right to it, and of those the one in lower case.
  const rank = (table: string): number => (plain(table) !== table ? 2 : table.toLowerCase() !== table ? 1 : 0);
  for (const table of tables.toSorted((a, b) => rank(a) - rank(b))) {
    let name = plain(table);
    for (let salt = 0; !claim(name); salt++) name = `${plain(table)}_${digest(`${salt} ${table}`)}`;
    names.set(table, name);
  }
  return tables.map((table) => names.get(table) ?? table);
}

/** A leading hyphen would read as a flag after `-e`. */
function plain(table: string): string {
  const characters = [...table.replace(/^-|[^\p{L}\p{M}\p{N}_-]+/gu, '_')];
  while (Buffer.byteLength(characters.join('')) > mostBytes) characters.pop();
  return characters.join('');
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 6);
}
