import type { ListedTable } from '../../sources/source.ts';

/** A table to export, and how its descendants are dealt with. */
export interface Selected {
  table: ListedTable;
  /** Reads the table without its children, in place of a scan. */
  query?: string;
  /** Its descendants in the same schema, whose rows a scan of it yields. */
  covers: ListedTable[];
}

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

/**
 * A family is read through its topmost wanted table, which also picks up children that are added later. Where that
 * would lose a child's own columns, or read a child of two parents twice, each member is read by itself instead.
 */
export function withoutOverlap(wanted: readonly ListedTable[], listed: readonly ListedTable[]): Selected[] {
  const byName = new Map(wanted.map((table) => [table.name, table]));
  const wantedAbove = (table: ListedTable): ListedTable[] =>
    (table.child?.of ?? []).flatMap(({ schema, name }) => (schema === table.schema && byName.get(name)) || []);
  const isRoot = (table: ListedTable): boolean => wantedAbove(table).length === 0;
  const descendants = new Map(wanted.filter(isRoot).map((root) => [root, [] as ListedTable[]]));
  const readApart = new Set<ListedTable>();
  for (const table of listed) {
    const roots = wantedAbove(table).filter(isRoot);
    for (const root of roots) {
      descendants.get(root)?.push(table);
      if (roots.length > 1 || (table.child?.addsColumns && byName.has(table.name))) readApart.add(root);
    }
  }
  return wanted.flatMap((table): Selected[] => {
    const apart = [table, ...wantedAbove(table)].some((member) => readApart.has(member));
    if (apart) return [{ table, query: table.ownRowsQuery, covers: [] }];
    const covers = descendants.get(table);
    return covers ? [{ table, covers }] : [];
  });
}

/** Whether a name fits any of the globs, in which only `*` and `?` are special. */
export function matcher(globs: readonly string[]): (name: string) => boolean {
  const wildcard = (found: string): string => (found[0] === '*' ? '.*' : found === '?' ? '.' : `\\${found}`);
  const patterns = globs.map((glob) => new RegExp(`^${glob.replace(/\*+|[?\\^$.+()[\]{}|]/g, wildcard)}$`, 'su'));
  return (name) => patterns.some((pattern) => pattern.test(name));
}

function obstacleTo({ readable, kind }: ListedTable): string | undefined {
  if (!readable) return 'This login cannot read it.';
  return kind === 'foreign' ? 'Its rows are kept elsewhere. Name it with --table to export it.' : undefined;
}
