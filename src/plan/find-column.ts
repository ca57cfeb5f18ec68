import { isTemporal, typeName } from '../columns/types.ts';
import type { ErrorName } from '../errors/registry.ts';
import { RivetError } from '../errors/rivet-error.ts';
import type { Shape, SourceColumn } from '../sources/source.ts';

/** The column that the config key `setting` names, spelled exactly. */
export function findColumn(shape: Shape, name: string, setting: string): SourceColumn {
  const found = shape.columns.find(({ field }) => field.name === name);
  if (found) return found;
  const names = shape.columns.map(({ field }) => field.name);
  const respelled = names.find((other) => other.toLowerCase() === name.toLowerCase());
  throw respelled
    ? new RivetError(
        'CONFIG_CURSOR_COLUMN_CASE',
        `\`${setting}\` names '${name}', but the source spells that column '${respelled}'. Write it that way.`,
      )
    : new RivetError(
        'CONFIG_COLUMN_UNKNOWN',
        `\`${setting}\` names '${name}', which the export does not read. Name one of: ${names.join(', ')}.`,
      );
}

export function findTemporalColumn(shape: Shape, name: string, setting: string, refusal: ErrorName): SourceColumn {
  const column = findColumn(shape, name, setting);
  if (isTemporal(column.sourceType)) return column;
  throw new RivetError(
    refusal,
    `\`${setting}\` needs a date or timestamp, but '${name}' is ${typeName(column.sourceType)}. Name such a column.`,
  );
}
