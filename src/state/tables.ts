import type { StateDatabase } from './database.ts';
import { type KnownTable, type Notes, saveNotes } from './notes.ts';

/** The tables that runs have found for any export with `tables`, by the name of each one's export. */
export async function knownTables(state: StateDatabase, source: string | undefined): Promise<Map<string, KnownTable>> {
  const rows = await state.query<{ export_name: string; content: string }>([
    'SELECT export_name, content FROM rivet_note WHERE source = COALESCE(?, source) AND topic = ? ORDER BY export_name',
    source ?? null,
    'table' satisfies keyof Notes,
  ]);
  return new Map(rows.map((row) => [row.export_name, JSON.parse(row.content)]));
}

export async function saveTables(state: StateDatabase, source: string, tables: [string, KnownTable][]): Promise<void> {
  if (tables.length > 0)
    await state.write(tables.flatMap(([name, table]) => saveNotes({ export: name, source }, { table })));
}
