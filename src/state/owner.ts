import type { SqlValue } from './database.ts';

/** Whom progress, runs and the lease belong to: one export of one source. */
export interface Owner {
  export: string;
  source: string;
}

/** The SQL condition that `ownerValues` fills. */
export const ownedBy = 'export_name = ? AND source = ?';

export function ownerValues(owner: Owner): SqlValue[] {
  return [owner.export, owner.source];
}

export function sameOwner(a: Owner, b: Owner): boolean {
  return a.export === b.export && a.source === b.source;
}
