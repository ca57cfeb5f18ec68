import type { Document } from 'mongodb';
import { RivetError } from '../../errors/rivet-error.ts';
import type { Condition, Term } from '../source.ts';
import { bsonTypes } from './elements.ts';
import { type Id, idOf } from './key.ts';

/** Values that `$gt` and `$lt` compare with one another. They match nothing outside their operand's bracket. */
interface Bracket {
  types: readonly number[];
  /** Matches the whole bracket. */
  all: Document;
  /** It holds one value, which is not a sound operand. */
  single?: true;
}

const ofType = (...names: (keyof typeof bsonTypes)[]): Bracket => ({
  types: names.map((name) => bsonTypes[name]),
  all: { $type: names },
});
const notANumber: Bracket = { types: [], all: { $eq: Number.NaN }, single: true };
const numbers: Bracket = { ...ofType('int', 'long', 'double', 'decimal'), all: { $gte: Number.NEGATIVE_INFINITY } };

/** In the order of an index. The server allows no `_id` to be an array, a regular expression or undefined. */
const brackets: readonly Bracket[] = [
  { ...ofType('minKey'), single: true },
  { ...ofType('null'), single: true },
  notANumber,
  numbers,
  ofType('string', 'symbol'),
  ofType('object'),
  ofType('binData'),
  ofType('objectId'),
  ofType('bool'),
  ofType('date'),
  ofType('timestamp'),
  ofType('dbPointer'),
  ofType('javascript'),
  ofType('javascriptWithScope'),
  { ...ofType('maxKey'), single: true },
];
const operators = { '<': '$lt', '<=': '$lte', '>': '$gt', '>=': '$gte' } as const;
const nothing = { _id: { $in: [] } };

interface Bound extends Id {
  /** Its bracket's place in the order. */
  rank: number;
}

/** `undefined` for a key that is no possible `_id`. */
export function boundOf([text, ...rest]: readonly string[]): Bound | undefined {
  const id = text === undefined || rest.length > 0 ? undefined : idOf(text);
  const bracket = brackets.find(({ types }) => types.some((type) => type === id?.type));
  if (!id || !bracket) return undefined;
  return { ...id, rank: brackets.indexOf(bracket === numbers && String(id.value) === 'NaN' ? notANumber : bracket) };
}

/** A filter for the `_id` values that meet every condition in the index's order, across types: a branch per bracket. */
export function filterOf(where: readonly Condition[]): Document {
  for (const condition of where) requireId(termsOf(condition));
  if (where.some(({ kind }) => kind === 'null')) return nothing;
  const limits = where.flatMap((condition) =>
    condition.kind === 'compare'
      ? [{ op: condition.op, bound: boundOf(condition.key) ?? undecodable(condition.key) }]
      : [],
  );
  if (limits.length === 0) return {};
  const branches = brackets.flatMap((bracket, rank): Document[] => {
    const outside = limits.some(({ op, bound }) =>
      bound.rank === rank ? bracket.single && !op.endsWith('=') : bound.rank < rank === op.startsWith('<'),
    );
    if (outside) return [];
    const inner = limits.filter(({ bound }) => bound.rank === rank && !bracket.single);
    const tests: Document[] = inner.map(({ op, bound }) => ({ [operators[op]]: bound.value }));
    // In a clustered collection, an upper bound on numbers lets NaN in unless a lower one keeps it out.
    if (tests.length === 0 || bracket === numbers) tests.push(bracket.all);
    return [{ $and: tests.map((test) => ({ _id: test })) }];
  });
  return branches.length > 1 ? { $or: branches } : (branches[0] ?? nothing);
}

export function requireId(terms: readonly Term[]): void {
  const [term, ...others] = terms;
  if (term?.column === '_id' && term.fallback === undefined && others.length === 0) return;
  throw new RivetError('CONFIG_SOURCE_MODE_UNSUPPORTED', 'MongoDB is ordered and cut by _id alone. Use `mode: full`.');
}

function termsOf(condition: Condition): Term[] {
  if (condition.kind === 'storage') return [];
  return condition.kind === 'compare' ? condition.terms : [condition.term];
}

function undecodable(key: readonly string[]): never {
  throw new RivetError(
    'STATE_CURSOR_INCOMPARABLE',
    `The stored position ${key.join(', ')} is not a MongoDB _id. Reset the export's progress to start it again.`,
  );
}
