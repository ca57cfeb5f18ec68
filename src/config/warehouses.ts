import { RivetError } from '../errors/rivet-error.ts';

const shortNames = { bigquery: 'bq', snowflake: 'sf', duckdb: 'duck', clickhouse: 'ch' } as const;

export type WarehouseName = keyof typeof shortNames;

/** Takes a full or a short name, in any case. */
export function warehouseNamed(
  text: string,
  refuse = (message: string): RivetError => new RivetError('CONFIG_TARGET_UNKNOWN', message),
): WarehouseName {
  const names = Object.keys(shortNames) as WarehouseName[];
  const found = names.find((name) => [name, shortNames[name]].some((known) => known === text.toLowerCase()));
  if (found) return found;
  const listed = names.map((name) => `${name} (${shortNames[name]})`).join(', ');
  throw refuse(`No warehouse is called '${text}'. Name one of: ${listed}.`);
}
