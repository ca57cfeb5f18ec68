import { arrowTypeName } from '../columns/fingerprint.ts';
import type { Field } from '../columns/types.ts';
import type { ExportSettings } from '../config/settings.ts';
import { RivetError } from '../errors/rivet-error.ts';
import type { Log } from '../log/log.ts';
import type { Notes } from '../state/notes.ts';

type Schema = NonNullable<Notes['schema']>;
type Longest = NonNullable<Notes['longest']>;

export interface SchemaChange {
  added: string[];
  removed: string[];
  type_changed: [column: string, old: string, now: string][];
}

export function schemaOf(fields: readonly Field[]): Schema {
  return fields.map(({ name, type }) => [name, arrowTypeName(type)]);
}

export function schemaChange(stored: Schema | undefined, current: Schema): SchemaChange | undefined {
  if (!stored) return undefined;
  const [before, after] = [new Map(stored), new Map(current)];
  const change: SchemaChange = {
    added: [...after.keys()].filter((column) => !before.has(column)),
    removed: [...before.keys()].filter((column) => !after.has(column)),
    type_changed: stored.flatMap(([column, old]) => {
      const now = after.get(column) ?? old;
      return now === old ? [] : [[column, old, now]];
    }),
  };
  return Object.values(change).some((list) => list.length > 0) ? change : undefined;
}

export function schemaChangeText(change: SchemaChange): string {
  return [
    ...change.added.map((column) => `'${column}' was added`),
    ...change.removed.map((column) => `'${column}' was removed`),
    ...change.type_changed.map(([column, old, now]) => `'${column}' went from ${old} to ${now}`),
  ].join('; ');
}

export function enforceSchema(change: SchemaChange, policy: ExportSettings['onSchemaDrift'], log: Log): void {
  const message = `The schema has changed since the last run: ${schemaChangeText(change)}.`;
  if (policy === 'warn') log('warn', message);
  if (policy !== 'fail') return;
  throw new RivetError(
    'RUN_SCHEMA_DRIFT',
    `${message} Undo that, or run once with \`on_schema_drift: warn\` to accept it.`,
  );
}

/** Warns of each column whose longest value has outgrown the stored one by `factor`, and gives the new maxima. */
export function trackShape(stored: Longest | undefined, seen: Longest, factor: number, log: Log): Longest {
  const before = new Map(stored);
  return seen
    .map(([column, bytes]): Longest[number] => {
      const known = before.get(column) ?? 0;
      if (factor > 0 && known > 0 && bytes > known * factor) {
        log('warn', `Shape drift: the longest value of '${column}' has grown from ${known} to ${bytes} bytes.`);
      }
      return [column, Math.max(known, bytes)];
    })
    .filter(([, bytes]) => bytes > 0);
}
