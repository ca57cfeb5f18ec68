import type { StateDatabase, Statement } from './database.ts';
import { type Owner, ownedBy, ownerValues } from './owner.ts';

/** The latest run that applied a sealed plan. */
export interface Application {
  runId: string;
  rows: number;
  files: number;
  bytes: number;
  /** Where that run left the export's cursor. */
  cursor: string[] | null;
}

export async function readApplication(
  state: StateDatabase,
  owner: Owner,
  planId: string,
): Promise<Application | undefined> {
  const sql = `SELECT application FROM rivet_plan WHERE ${ownedBy} AND plan_id = ?`;
  const [row] = await state.query<{ application: string }>([sql, ...ownerValues(owner), planId]);
  return row && JSON.parse(row.application);
}

export function saveApplication(owner: Owner, planId: string, application: Application): Statement {
  return [
    `INSERT INTO rivet_plan (export_name, source, plan_id, application) VALUES (?, ?, ?, ?)
     ON CONFLICT (export_name, source, plan_id) DO UPDATE SET application = excluded.application`,
    ...ownerValues(owner),
    planId,
    JSON.stringify(application),
  ];
}
