export type ScalarType =
  | { kind: 'bool' | 'int16' | 'int32' | 'int64' | 'uint64' | 'float32' | 'float64' | 'date' | 'time' }
  | { kind: 'string' | 'text' | 'binary' | 'uuid' | 'json' | 'enum' | 'interval' }
  | { kind: 'decimal'; precision: number; scale: number }
  | { kind: 'timestamp'; unit: 'us' | 'ns'; zoned: boolean };

export type ColumnType = ScalarType | { kind: 'list'; item: ScalarType };

export type Fidelity = 'exact' | 'logical_string' | 'compatible' | 'lossy' | 'unsupported';

/** One output column. */
export interface Field {
  name: string;
  type: ColumnType;
  /** The source's own name for the type. */
  nativeType: string;
  fidelity: Fidelity;
  /** Set on meta columns only: every data column is optional in the files. */
  required?: true;
  /** What the user should know about the mapping. Logged once per run. */
  warning?: string;
}

/** The bytes that one value takes in a `Column`, or 0 when each value carries its own length. */
export function widthOf(type: ColumnType): number {
  switch (type.kind) {
    case 'bool':
      return 1;
    case 'int16':
    case 'int32':
    case 'float32':
    case 'date':
    case 'list':
      return 4;
    case 'int64':
    case 'uint64':
    case 'float64':
    case 'time':
    case 'timestamp':
      return 8;
    case 'uuid':
      return 16;
    case 'decimal':
      return type.precision <= 9 ? 4 : type.precision <= 18 ? 8 : type.precision <= 38 ? 16 : 32;
    case 'string':
    case 'text':
    case 'binary':
    case 'json':
    case 'enum':
    case 'interval':
      return 0;
  }
}

/** The type as reports and messages spell it. */
export function typeName(type: ColumnType): string {
  switch (type.kind) {
    case 'decimal':
      return `decimal(${type.precision},${type.scale})`;
    case 'time':
      return 'time(microsecond)';
    case 'timestamp': {
      const unit = type.unit === 'us' ? 'microsecond' : 'nanosecond';
      return type.zoned ? `timestamp_tz(${unit},UTC)` : `timestamp(${unit})`;
    }
    case 'list':
      return `list<${typeName(type.item)}>`;
    default:
      return type.kind;
  }
}

/** What `--strict` refuses. */
export function isUnsafe({ fidelity }: Field): boolean {
  return fidelity === 'lossy' || fidelity === 'unsupported';
}

export function isInteger(type: ColumnType): boolean {
  return type.kind === 'int16' || type.kind === 'int32' || type.kind === 'int64' || type.kind === 'uint64';
}

export function isTemporal(type: ColumnType): boolean {
  return type.kind === 'date' || type.kind === 'timestamp';
}

/** Whether a `Column` of this type holds UTF-8. */
export function isText(type: ColumnType): boolean {
  return widthOf(type) === 0 && type.kind !== 'binary';
}

/** Of a value that the source delivers whole. */
export function fidelityOf({ kind }: ColumnType): Fidelity {
  if (kind === 'json') return 'logical_string';
  return kind === 'enum' || kind === 'interval' || kind === 'list' ? 'compatible' : 'exact';
}
