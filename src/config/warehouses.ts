import { RivetError } from '../errors/rivet-error.ts';

const shortNames = { bigquery: 'bq', snowflake: 'sf', duckdb: 'duck', clickhouse: 'ch' } as const;

/** They read the files where they lie, so nothing is loaded into them. */
const readers = ['spark', 'athena'] as const;

export type WarehouseName = keyof typeof shortNames;
export type TargetName = WarehouseName | (typeof readers)[number];

/** Takes a full or a short name, in any case. */
export function targetNamed(
  text: string,
  refuse = (message: string): RivetError => new RivetError('CONFIG_TARGET_UNKNOWN', message),
): TargetName {
  const names = Object.keys(shortNames) as WarehouseName[];
  const found =
    readers.find((name) => name === text.toLowerCase()) ??
    names.find((name) => [name, shortNames[name]].some((known) => known === text.toLowerCase()));
  if (found) return found;
  const listed = names
    .map((name) => `${name} (${shortNames[name]})`)
    .concat(readers)
    .join(', ');
  throw refuse(`No warehouse is called '${text}'. Name one of: ${listed}.`);
}
