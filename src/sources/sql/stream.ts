import type { Relation } from '../../config/settings.ts';
import type { Shape } from '../source.ts';
import type { Lexis, Token } from './lexer.ts';
import { outline } from './query-table.ts';

/**
 * `Shape.stream`, given what the catalog made of the relation's `leadingTable`. The result is stored with progress:
 * a change to its form would make every export refuse its own cursor.
 */
export function streamOf(relation: Relation, table: Shape['table'], lexis: Lexis): string {
  const resolved = table ? [[table.schema, table.name].flatMap((part) => (part ? [spell(part)] : [])).join('.')] : [];
  if (relation.kind === 'table') return resolved.join('');
  const { preamble, name, rest } = outline(relation.template, lexis);
  const written = name.map((part) => (part.quoted ? spell(part.name) : part.name.toLowerCase())).join('.');
  const first = table || !written ? resolved : [written];
  return [...preamble.map(normalise), ...first, ...rest.map(normalise)].join(' ');
}

function normalise(token: Token): string {
  return token.kind === 'word' ? token.text.toLowerCase() : token.text;
}

function spell(name: string): string {
  return /^[a-z_][a-z0-9_]*$/.test(name) ? name : `"${name.replaceAll('"', '""')}"`;
}
