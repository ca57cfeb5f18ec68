import type { StateDatabase, Statement } from './database.ts';
import { type Owner, ownedBy, ownerValues } from './owner.ts';

/** The source keys under which an export of this name has progress or a checkpoint. */
export async function sourcesWithProgress(state: StateDatabase, name: string): Promise<string[]> {
  const rows = await state.query<{ source: string }>([
    `SELECT source FROM rivet_progress WHERE export_name = ?
     UNION SELECT source FROM rivet_checkpoint WHERE export_name = ? ORDER BY source`,
    name,
    name,
  ]);
  return rows.map(({ source }) => source);
}

/** Gives an owner's notes, checkpoint and runs to the same export under another key. */
export function moveHistory(from: Owner, to: Owner): Statement[] {
  const replaced = ['rivet_note', 'rivet_checkpoint', 'rivet_task'];
  return [
    ...replaced.map((table): Statement => [`DELETE FROM ${table} WHERE ${ownedBy}`, ...ownerValues(to)]),
    ...[...replaced, 'rivet_run'].map(
      (table): Statement => [`UPDATE ${table} SET source = ? WHERE ${ownedBy}`, to.source, ...ownerValues(from)],
    ),
  ];
}
