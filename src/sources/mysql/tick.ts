import { isInteger } from '../../columns/types.ts';
import type { Shape, Term } from '../source.ts';
import { unsettled } from '../sql/errors.ts';
import { columnNamed } from '../sql/statements.ts';
import { detailOf, storedColumn } from './detail.ts';
import { timestampFormat } from './dialect.ts';
import type { Session } from './session.ts';

/** Their commits all happen on this server. */
const localEngines = ['InnoDB', 'MyISAM', 'MEMORY'];

/** `CommitWatch.currentTick`. */
export async function currentTick(session: Session, shape: Shape, term: Term): Promise<string | undefined> {
  const { column, fallback } = term;
  const { engine } = detailOf(shape);
  if (engine && !localEngines.includes(engine)) throw unsettled(column, `its table is kept by the ${engine} engine`);
  const counts = isInteger(columnNamed(shape, column).sourceType) && storedColumn(shape, column).autoIncrement;
  if (counts && fallback === undefined) return undefined;
  const ticks: string[] = [];
  for (const name of fallback === undefined ? [column] : [column, fallback]) {
    ticks.push(await clockTick(session, shape, name));
  }
  return ticks.sort()[0];
}

/** The server's time as a key, cut to `decimals` digits. */
export function clockSql(decimals: number, offset = '+00:00', format = timestampFormat): string {
  return `SELECT DATE_FORMAT(CONVERT_TZ(NOW(${decimals}), '+00:00', '${offset}'), '${format}')`;
}

/** In whole seconds, because a plain NOW() has no fraction, however fine the column is. */
async function clockTick(session: Session, shape: Shape, name: string): Promise<string> {
  const { type } = storedColumn(shape, name);
  if (type !== 'timestamp' && type !== 'datetime' && type !== 'date') {
    throw unsettled(name, 'it is not a date, a timestamp or the AUTO_INCREMENT column of the one table that is read');
  }
  const offset = type === 'timestamp' ? undefined : await writersOffset(session, name);
  return (await session.query(clockSql(0, offset, type === 'date' ? '%Y-%m-%d' : undefined)))[0]?.[0] ?? '';
}

/** A column without a zone is stamped in the writer's, which starts as the server's. */
async function writersOffset(session: Session, name: string): Promise<string> {
  const sql = "SELECT IF(@@global.time_zone = 'SYSTEM', @@system_time_zone, @@global.time_zone)";
  const zone = (await session.query(sql))[0]?.[0] ?? '';
  if (/^(Etc\/)?UTC$/i.test(zone)) return '+00:00';
  if (/^[+-]\d\d:\d\d$/.test(zone)) return zone;
  throw unsettled(name, `it holds local time, and the clock of the server's zone, ${zone}, may be put back`);
}
