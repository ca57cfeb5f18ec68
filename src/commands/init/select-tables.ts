import { matcher } from '../../config/table-pattern.ts';
import { type Selected, withoutOverlap } from '../../plan/table-families.ts';
import type { ListedTable } from '../../sources/source.ts';

export interface Skipped {
  table: ListedTable;
  reason: string;
}

/** The tables that the globs select, by name, such that no row is read through two of them. */
export function selectTables(
  listed: readonly ListedTable[],
  { include = [], exclude = [] }: { include?: string[]; exclude?: string[] },
): { selected: Selected[]; skipped: Skipped[] } {
  const [isIncluded, isExcluded] = [matcher(include.length > 0 ? include : ['*']), matcher(exclude)];
  const matching = listed
    .filter(({ name }) => isIncluded(name) && !isExcluded(name))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const wanted = matching.filter((table) => !obstacleTo(table));
  const selected = withoutOverlap(wanted, listed);
  const covered = new Set(selected.flatMap(({ covers }) => covers));
  const skipped = matching.flatMap((table) => {
    const reason = obstacleTo(table);
    return reason && !covered.has(table) ? [{ table, reason }] : [];
  });
  return { selected, skipped };
}

function obstacleTo({ readable, kind }: ListedTable): string | undefined {
  if (!readable) return 'This login cannot read it.';
  return kind === 'foreign' ? 'Its rows are kept elsewhere. Name it with --table to export it.' : undefined;
}
