import { RivetError } from '../../errors/rivet-error.ts';
import type { BatchSink, Selection, Shape, Term } from '../source.ts';
import { columnsChanged } from '../sql/errors.ts';
import { embeddable } from '../sql/query-table.ts';
import { columnSql, selectSql } from '../sql/statements.ts';
import { detailOf, storedColumn } from './detail.ts';
import { dialect } from './dialect.ts';
import type { ColumnDefinition } from './protocol.ts';
import type { RowBatcher } from './row-batcher.ts';
import type { Session } from './session.ts';
import { nativeName, selectAs } from './types.ts';

/** The server only warns when it has made a value NULL, or cut a value or the result short. */
const lossWarnings: Record<string, string> = {
  1260: 'Raise `group_concat_max_len` on the server.', // ER_CUT_VALUE_GROUP_CONCAT
  1301: 'Raise `max_allowed_packet` on the server.', // ER_WARN_ALLOWED_PACKET_OVERFLOWED
  1931: 'Raise that limit, or rewrite the query.', // MariaDB's ER_QUERY_RESULT_INCOMPLETE
};

/** One statement, whose pace is set by the sink through the socket. */
export async function read(
  session: Session,
  selection: Selection,
  orderBy: readonly Term[],
  batcher: RowBatcher,
  sink: BatchSink,
): Promise<void> {
  const conversions = conversionsOf(selection.shape);
  const statement = await session.prepare(readSql(selection, orderBy, conversions));
  checkUnchanged(selection.shape, statement.columns, conversions);
  const warnings = await session.execute(statement, (columns) => batcher.receiver(columns, sink));
  if (warnings > 0) await refuseLosses(session);
  await batcher.flush(sink);
}

function conversionsOf(shape: Shape): (string | undefined)[] {
  return shape.columns.map(({ field: { name, type } }) =>
    selectAs(columnSql(dialect, name), storedColumn(shape, name), type),
  );
}

function readSql(selection: Selection, orderBy: readonly Term[], conversions: (string | undefined)[]): string {
  const { shape, where } = selection;
  const asWritten = !shape.hides && where.length === 0 && orderBy.length === 0 && !conversions.some(Boolean);
  // MariaDB drops the ORDER BY of a query that is wrapped.
  if (asWritten && shape.relation.kind === 'query' && detailOf(shape).runsBare) {
    return embeddable(shape.relation.sql, dialect.lexis);
  }
  const list = shape.columns.map(({ field: { name } }, at) =>
    conversions[at] ? `${conversions[at]} AS ${dialect.quote(name)}` : columnSql(dialect, name),
  );
  return selectSql(dialect, selection, list.join(', '), orderBy);
}

function checkUnchanged(shape: Shape, prepared: ColumnDefinition[], conversions: (string | undefined)[]): void {
  const same = (wire: ColumnDefinition, at: number): boolean =>
    conversions[at] !== undefined || nativeName(wire) === shape.columns[at]?.field.nativeType;
  if (!prepared.every(same)) throw columnsChanged();
}

async function refuseLosses(session: Session): Promise<void> {
  for (const [, code, message] of await session.query('SHOW WARNINGS')) {
    const remedy = lossWarnings[String(code)];
    if (remedy) throw new RivetError('SOURCE_QUERY_FAILED', `MySQL: ${message} (warning ${code}). ${remedy}`);
  }
}
