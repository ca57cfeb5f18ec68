import { Document, isMap, isScalar, visit } from 'yaml';
import { escapeVariables } from '../../config/variables.ts';
import type { Scaffold } from './scaffold.ts';

/** Beside the config. */
export const schemaFile = 'rivet.schema.json';

const mostOnOneLine = 5;
const unprintable = /[\p{Cc}\p{Zl}\p{Zp}]/gu;

/** The YAML text of a config that loads to exactly the scaffold's values. */
export function render({ config, notes, comments }: Scaffold): string {
  // Older parsers read `yes` and `no` as booleans, so those are quoted too.
  const document = new Document(config, { compat: 'yaml-1.1', aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, node) {
      node.flow = node.items.length <= mostOnOneLine && node.items.every(isScalar);
    },
    Scalar(role, node) {
      if (typeof node.value !== 'string') return;
      if (node.value.search(unprintable) >= 0) node.type = 'QUOTE_DOUBLE';
      if (role !== 'key') node.value = escapeVariables(node.value);
    },
  });

  document.commentBefore = comment([`yaml-language-server: $schema=./${schemaFile}`]);
  document.comment = comment(comments) || null;
  const throttle = document.getIn(['source', 'tuning', 'throttle_ms'], true);
  if (isScalar(throttle)) throttle.comment = comment(['no rest between fetches; raise it to spare a busy server']);
  for (const [path, lines] of notes) {
    const node = document.getIn(path);
    if (isMap(node)) node.commentBefore = comment(lines);
  }
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true, flowCollectionPadding: false });
}

/** A name or a server's message must not end its line. */
function comment(lines: readonly string[]): string {
  return lines.map((line) => ` ${line.replace(unprintable, ' ')}`).join('\n');
}
