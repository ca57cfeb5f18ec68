import type { ColumnType } from '../columns/types.ts';
import type { WarehouseName } from '../config/warehouses.ts';
import type { TargetType, TypeTable } from './type-table.ts';
import { bigqueryTypes } from './warehouses/bigquery/types.ts';
import { clickhouseTypes } from './warehouses/clickhouse/types.ts';
import { duckdbTypes } from './warehouses/duckdb/types.ts';
import { snowflakeTypes } from './warehouses/snowflake/types.ts';

export const typeTables: Record<WarehouseName, TypeTable> = {
  bigquery: bigqueryTypes,
  snowflake: snowflakeTypes,
  duckdb: duckdbTypes,
  clickhouse: clickhouseTypes,
};

/** A list fares as its items do. */
export function targetType(table: TypeTable, type: ColumnType): TargetType {
  if (type.kind !== 'list') return table.scalar(type);
  const item = table.scalar(type.item);
  return item.status === 'fail' ? item : { status: item.status, type: table.list(item.type), note: item.note };
}
