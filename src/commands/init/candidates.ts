import { isInteger } from '../../columns/types.ts';
import type { Shape, SourceColumn } from '../../sources/source.ts';

const points = {
  timestamp_type: 40,
  integer_monotonic: 15,
  primary_key: 10,
  name_suggests_updated: 40,
  name_suggests_created: 20,
  nullable: -10,
};
const pointsForFirstColumn = 5;

export type CursorReason = keyof typeof points;

export interface Candidate {
  column: SourceColumn;
  name: string;
  /** It is the whole primary key. */
  primary: boolean;
  score: number;
}

export interface CursorCandidate extends Candidate {
  reasons: CursorReason[];
  /** What its name says that it records. */
  stamp?: 'change' | 'creation';
}

/** Timestamps and an integer primary key, the best first. */
export function cursorCandidates(shape: Shape): CursorCandidate[] {
  return bestFirst(
    shape.columns.flatMap((column, position): CursorCandidate[] => {
      const { name } = column.field;
      const primary = isPrimaryKey(shape, name);
      const isTimestamp = column.sourceType.kind === 'timestamp';
      if (!isTimestamp && !(primary && isInteger(column.sourceType))) return [];
      const stamp = isTimestamp ? stampOf(name) : undefined;
      const holds: Record<CursorReason, boolean> = {
        timestamp_type: isTimestamp,
        integer_monotonic: !isTimestamp,
        primary_key: primary,
        name_suggests_updated: stamp === 'change',
        name_suggests_created: stamp === 'creation',
        nullable: column.nullable,
      };
      const reasons = (Object.keys(points) as CursorReason[]).filter((reason) => holds[reason]);
      const score = reasons.reduce((sum, reason) => sum + points[reason], Math.max(pointsForFirstColumn - position, 0));
      return [{ column, name, primary, score, reasons, stamp }];
    }),
  );
}

/** What stands in where a cursor is NULL. Any other timestamp, such as an expiry, could carry the cursor past rows. */
export function fallbackFor(cursor: CursorCandidate, all: readonly CursorCandidate[]): CursorCandidate | undefined {
  if (!cursor.column.nullable) return undefined;
  const { nativeType } = cursor.column.field;
  return all.find(({ stamp, column }) => stamp && !column.nullable && column.field.nativeType === nativeType);
}

/** Integers that lead an index, the best first. A range of any other column costs a scan of the whole table. */
export function rangeCandidates(shape: Shape, indexed: readonly string[]): Candidate[] {
  return bestFirst(
    shape.columns
      .filter(({ field, sourceType }) => isInteger(sourceType) && indexed.includes(field.name))
      .map((column) => {
        const { name } = column.field;
        const primary = isPrimaryKey(shape, name);
        return { column, name, primary, score: 20 + (primary ? 30 : 0) + (column.nullable ? 0 : 10) };
      }),
  );
}

/** The name must say nothing else: `password_changed_at` does not move with each change, and `next_update` lies ahead. */
export function stampOf(name: string): CursorCandidate['stamp'] {
  const letters = name.toLowerCase().replace(/[\s_-]/g, '');
  const filler = '(?:row|record|sys|last|at|on|date|time|stamp|ts|dt|utc|gmt)*';
  const says = (verbs: string): boolean => new RegExp(`^${filler}(?:${verbs})${filler}$`).test(letters);
  if (says('updated?|modif(?:ied|y|ication)|changed?|edited|mtime')) return 'change';
  return says('created?|creation|insert(?:ed)?|added') ? 'creation' : undefined;
}

function isPrimaryKey({ keys }: Shape, name: string): boolean {
  return keys.some(({ primary, columns }) => primary && columns.length === 1 && columns[0] === name);
}

function bestFirst<Ranked extends Candidate>(candidates: Ranked[]): Ranked[] {
  return candidates.sort((a, b) => b.score - a.score);
}
