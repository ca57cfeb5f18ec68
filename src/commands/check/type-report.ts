import { arrowTypeName } from '../../columns/fingerprint.ts';
import { type Fidelity, type Field, isUnsafe, typeName } from '../../columns/types.ts';
import type { TargetName } from '../../config/warehouses.ts';
import { targetType, typeTables } from '../../load/target-type.ts';
import type { TargetType, TypeTable } from '../../load/type-table.ts';

export interface ColumnReport {
  column: string;
  source_type: string;
  rivet_type: string;
  arrow_type: string;
  fidelity: Fidelity;
  warnings?: string[];
  target_type?: string;
  target_status?: TargetType['status'];
  target_note?: string;
  autoload_type?: string;
  cast_sql?: string;
}

/** How each column travels from the source to the files and, given a target, on to a warehouse. */
export interface TypeReport {
  columns: ColumnReport[];
  /** The columns with no exact mapping. `fatal` under `strict`. */
  violations: { column_name: string; fidelity: Fidelity; message: string; fatal: boolean }[];
  target?: TargetName;
  target_failures?: true;
  /** Reads a table that was loaded with no schema, and named after the export, with the target's own types. */
  recovery_sql?: string;
}

export function typeReport(
  exportName: string,
  fields: readonly Field[],
  { target, strict }: { target?: TargetName; strict: boolean },
): TypeReport {
  const table = target && typeTables[target];
  const columns = fields.map((field) => ({ ...inFiles(field), ...(table && inWarehouse(table, field)) }));
  return {
    columns,
    violations: fields.filter(isUnsafe).map(({ name, nativeType, fidelity, warning }) => ({
      column_name: name,
      fidelity,
      message: warning ?? `Column "${name}" has type ${nativeType}, which is ${fidelity}.`,
      fatal: strict,
    })),
    target,
    target_failures: columns.some(({ target_status: status }) => status === 'fail') || undefined,
    recovery_sql: table && recoverySql(table, exportName, columns),
  };
}

function inFiles({ name, nativeType, type, fidelity, warning }: Field): ColumnReport {
  return {
    column: name,
    source_type: nativeType,
    rivet_type: typeName(type),
    arrow_type: arrowTypeName(type),
    fidelity,
    warnings: warning === undefined ? undefined : [warning],
  };
}

function inWarehouse(table: TypeTable, { name, type }: Field): Partial<ColumnReport> {
  const target = targetType(table, type);
  const verdict = { target_status: target.status, target_note: target.note };
  if (target.status === 'fail') return verdict;
  const { autoload } = target;
  return {
    target_type: target.type,
    ...verdict,
    autoload_type: autoload?.type,
    cast_sql: autoload?.cast?.(table.quote(name)),
  };
}

function recoverySql(table: TypeTable, exportName: string, columns: readonly ColumnReport[]): string | undefined {
  const casts = columns.flatMap(({ column, cast_sql: cast }) => (cast ? [`${cast} AS ${table.quote(column)}`] : []));
  return casts.length > 0 ? `SELECT * REPLACE (${casts.join(', ')}) FROM ${table.quote(exportName)}` : undefined;
}
