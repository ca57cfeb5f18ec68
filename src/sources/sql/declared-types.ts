import type { ColumnType } from '../../columns/types.ts';
import { RivetError } from '../../errors/rivet-error.ts';

/** The declared type of each column, if any. Refuses what no export could address: a repeated name, a miscased key. */
export function declaredTypes(
  names: readonly string[],
  overrides: readonly [string, ColumnType][],
): (ColumnType | undefined)[] {
  const repeated = names.find((name, at) => names.indexOf(name) !== at);
  if (repeated !== undefined) {
    const message = `The query yields more than one column named "${repeated}". Give each its own alias.`;
    throw new RivetError('SOURCE_QUERY_COLUMN_UNREFERENCEABLE', message);
  }
  for (const [key] of overrides) {
    const spelling = names.includes(key) ? undefined : names.find((name) => name.toLowerCase() === key.toLowerCase());
    if (spelling !== undefined) {
      const message = `\`columns\` names "${key}", but the source spells that column "${spelling}". Write "${spelling}".`;
      throw new RivetError('CONFIG_COLUMN_OVERRIDE_CASE', message);
    }
  }
  const declared = new Map(overrides);
  return names.map((name) => declared.get(name));
}
