import type { Engine } from '../../config/settings.ts';
import { RivetError } from '../../errors/rivet-error.ts';
import type { ListedTable, Source } from '../../sources/source.ts';
import { asLoaded } from './as-loaded.ts';

interface Reading {
  schema?: string;
  name: string;
}

/** The table that a command line names, and the others of its schema. Letter case matters only between twins. */
export async function findTable(
  source: Source,
  engine: Engine,
  text: string,
  schema: string | undefined,
): Promise<{ table: ListedTable; listed: ListedTable[] }> {
  for (const { name, schema: written = schema } of readingsOf(engine, text)) {
    if (schema !== undefined && written !== schema) continue;
    const listed = await source.listTables(written);
    const alike = listed.filter((table) => table.name.toLowerCase() === name.toLowerCase());
    const table = alike.length === 1 ? alike[0] : alike.find((twin) => twin.name === name);
    if (table) return { table, listed };
  }
  throw new RivetError(
    'INIT_TABLE_NOT_FOUND',
    `This login sees no table or view '${text}'${schema === undefined ? '' : ` in '${schema}'`}. ` +
      'Check the name, its schema and the database in the URL; with --discover in place of --table, this command lists the tables.',
  );
}

/** As a config would read the text; then with no quotes, so that the shell's own are enough. */
function readingsOf(engine: Engine, text: string): Reading[] {
  const dot = text.indexOf('.');
  const qualified = dot > 0 ? [{ schema: text.slice(0, dot), name: text.slice(dot + 1) }] : [];
  return [...asConfigReads(engine, text), ...qualified, { name: text }];
}

function asConfigReads(engine: Engine, table: string): Reading[] {
  try {
    const { relation } = asLoaded(engine, { table });
    return relation.kind === 'table' ? [{ schema: relation.schema?.name, name: relation.table.name }] : [];
  } catch (thrown) {
    if (thrown instanceof RivetError) return [];
    throw thrown;
  }
}
