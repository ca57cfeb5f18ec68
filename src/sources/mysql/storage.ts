import type { Selection, Shape } from '../source.ts';
import { isKeyword, tokenize } from '../sql/lexer.ts';
import { leadingTable } from '../sql/query-table.ts';
import { selectSql } from '../sql/statements.ts';
import { catalogEntry } from './catalog.ts';
import { detailOf } from './detail.ts';
import { dialect } from './dialect.ts';
import type { Session } from './session.ts';

/** Whether it is one plain table. EXPLAIN may run parts of a view or a subquery. */
export function isExplainable(shape: Shape): boolean {
  const { relation } = shape;
  const tokens = relation.kind === 'query' ? tokenize(relation.sql, dialect.lexis) : [];
  const nests = tokens.some((token) => token.depth > 0 && isKeyword(token, 'select', 'table'));
  const aggregates = tokens.some((token) =>
    isKeyword(token, 'group', 'distinct', 'limit', 'count', 'sum', 'avg', 'min', 'max'),
  );
  return Boolean(detailOf(shape).engine && !nests && !aggregates && leadingTable(relation, dialect.lexis)?.sole);
}

/** The optimizer's guess. */
export async function estimate(session: Session, selection: Selection): Promise<{ rows?: number; rowBytes?: number }> {
  const { table, relation } = selection.shape;
  if (!table || !isExplainable(selection.shape)) return {};
  const [step] = await session.records(`EXPLAIN FORMAT=TRADITIONAL ${selectSql(dialect, selection, '1')}`);
  const entry = relation.kind === 'table' ? await catalogEntry(session, table) : undefined;
  return {
    rows: step?.rows ? Math.ceil((Number(step.rows) * Number(step.filtered ?? 100)) / 100) : undefined,
    rowBytes: Number(entry?.rowBytes) || undefined,
  };
}
