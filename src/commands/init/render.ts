import { Document, isMap, isScalar, isSeq, visit } from 'yaml';
import { escapeVariables } from '../../config/variables.ts';
import type { Scaffold } from './scaffold.ts';

/** Beside the config. */
export const schemaFile = 'rivet.schema.json';

const unprintable = /[\p{Cc}\p{Zl}\p{Zp}]/gu;

/** The YAML text of a config that loads to exactly the scaffold's values. */
export function render({ source, exports, comments }: Scaffold): string {
  const entries = exports.map(({ keys }) => keys);
  // Older parsers read `yes` and `no` as booleans, so those are quoted too.
  const document = new Document({ source, exports: entries }, { compat: 'yaml-1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value !== 'string') return;
      if (node.value.search(unprintable) >= 0) node.type = 'QUOTE_DOUBLE';
      node.value = escapeVariables(node.value);
    },
  });

  document.commentBefore = comment([`yaml-language-server: $schema=./${schemaFile}`]);
  document.comment = comment(comments) || null;
  const throttle = document.getIn(['source', 'tuning', 'throttle_ms'], true);
  if (isScalar(throttle)) throttle.comment = comment(['no rest between fetches; raise it to spare a busy server']);
  for (const [at, entry] of exports.entries()) {
    const node = document.getIn(['exports', at]);
    if (isMap(node)) Object.assign(node, { commentBefore: comment(entry.comments), spaceBefore: at > 0 });
    const key = document.getIn(['exports', at, 'chunk_by_key']);
    if (isSeq(key)) key.flow = true;
  }
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true, flowCollectionPadding: false });
}

/** A name or a server's message must not end its line. */
function comment(lines: readonly string[]): string {
  return lines.map((line) => ` ${line.replace(unprintable, ' ')}`).join('\n');
}
