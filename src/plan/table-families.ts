import type { ListedTable } from '../sources/source.ts';

/** A table to export, and how its descendants are dealt with. */
export interface Selected {
  table: ListedTable;
  /** Reads the table without its children, in place of a scan. */
  query?: string;
  /** Its listed descendants, whose rows a scan of it yields. */
  covers: ListedTable[];
}

/**
 * A family is read through its topmost wanted table, which also picks up children that are added later. Where that
 * would lose a child's own columns, or read a child of two parents twice, each member is read by itself instead.
 */
export function withoutOverlap(wanted: readonly ListedTable[], listed: readonly ListedTable[]): Selected[] {
  const byKey = new Map(wanted.map((table) => [tableKey(table), table]));
  const wantedAbove = (table: ListedTable): ListedTable[] =>
    (table.child?.of ?? []).flatMap((parent) => byKey.get(tableKey(parent)) ?? []);
  const isRoot = (table: ListedTable): boolean => wantedAbove(table).length === 0;
  const descendants = new Map(wanted.filter(isRoot).map((root) => [root, [] as ListedTable[]]));
  const readApart = new Set<ListedTable>();
  for (const table of listed) {
    const roots = wantedAbove(table).filter(isRoot);
    for (const root of roots) {
      descendants.get(root)?.push(table);
      if (roots.length > 1 || (table.child?.addsColumns && byKey.has(tableKey(table)))) readApart.add(root);
    }
  }
  return wanted.flatMap((table): Selected[] => {
    const apart = [table, ...wantedAbove(table)].some((member) => readApart.has(member));
    if (apart) return [{ table, query: table.ownRowsQuery, covers: [] }];
    const covers = descendants.get(table);
    return covers ? [{ table, covers }] : [];
  });
}

export function tableKey({ schema, name }: { schema: string; name: string }): string {
  return `${schema}\0${name}`;
}
