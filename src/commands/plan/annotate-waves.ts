// The library would print the whole document anew. Splicing the text keeps every other byte as the user left it.
import { readFile } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import { isMap, isScalar, isSeq, type Pair, type ParsedNode, parseDocument, type YAMLMap } from 'yaml';
import { readConfigText } from '../../config/load-config.ts';
import type { Config } from '../../config/settings.ts';
import { encodingOf } from '../../config/text-file.ts';
import { YamlDocument } from '../../config/yaml-document.ts';
import { RivetError } from '../../errors/rivet-error.ts';
import type { Recommendation } from './priority.ts';
import { replaceFile } from './replace-file.ts';

type Keys = Record<string, string>;
type Splice = [start: number, end: number, text: string];

/** Writes `wave` and `parallel_safe` into the config, which was planned as `planned`. Says whether that changed it. */
export async function annotateWaves(
  { path, exports, groups }: Config,
  planned: string,
  recommendations: ReadonlyMap<string, Recommendation>,
): Promise<boolean> {
  if (readConfigText(path) !== planned) {
    throw new RivetError('CLI_OUTPUT_UNWRITABLE', `${path} was edited meanwhile, and is left as it is. Plan again.`);
  }
  const bytes = await readFile(path);
  const encoding = encodingOf(bytes);
  const text = new TextDecoder(encoding, { ignoreBOM: true }).decode(bytes);
  const keysByExport: Keys[] = [];
  for (const { name, origin } of exports) {
    if (origin.group === undefined) keysByExport[origin.index] = keysOf(recommendations.get(name));
  }
  for (const { place } of groups)
    place.warn('The waves of `tables` are not written. Set `wave` here and in `overrides`.');
  const annotated = withKeys(text, keysByExport);
  if (annotated === undefined) {
    throw new RivetError(
      'CLI_OPTION_UNSUPPORTED',
      `Setting the waves would change more of ${path}, so it is left as it is. Write out the anchors and aliases ` +
        'that hold an export, `wave` or `parallel_safe`.',
    );
  }
  if (annotated === text) return false;
  const encoded = Buffer.from(annotated, encoding === 'utf-8' ? 'utf8' : 'utf16le');
  await replaceFile(path, encoding === 'utf-16be' ? encoded.swap16() : encoded);
  return true;
}

/** The config with these keys set in each export, or `undefined` if that cannot be done without changing the rest. */
export function withKeys(text: string, keysByExport: readonly Keys[]): string | undefined {
  const list = parseDocument(text.replace(/\r(?!\n)/g, '\n'), { uniqueKeys: false }).get('exports');
  const edited = (isSeq(list) ? list.items : [])
    .flatMap((item, at) => (isMap(item) ? splicesOf(text, item as YAMLMap.Parsed, keysByExport[at] ?? {}) : []))
    .sort(([a], [b]) => b - a)
    .reduce((sofar, [start, end, insert]) => sofar.slice(0, start) + insert + sofar.slice(end), text);
  const before = dataOf(text);
  const wanted = { ...before, exports: before?.exports.map((entry, at) => ({ ...entry, ...keysByExport[at] })) };
  return isDeepStrictEqual(dataOf(edited), wanted) ? edited : undefined;
}

function keysOf(recommendation: Recommendation | undefined): Keys {
  if (!recommendation) return {};
  const { recommended_wave: wave, cost_class: cost, isolate_on_source: isolated } = recommendation;
  return { wave: `${wave}`, parallel_safe: `${cost === 'low' && !isolated}` };
}

function splicesOf(text: string, map: YAMLMap.Parsed, keys: Keys): Splice[] {
  const pairOf = (name: string): Pair<ParsedNode, ParsedNode | null> | undefined =>
    map.items.find(({ key }) => isScalar(key) && key.source === name);
  const replaced = Object.entries(keys).flatMap(([name, value]): Splice[] => {
    const { key, value: node } = pairOf(name) ?? {};
    if (!key || !node) return [];
    const [start, end] = node.range;
    const afterColon = text.indexOf(':', key.range[1]) + 1;
    return [start < end ? [start, end, value] : [afterColon, afterColon, ` ${value}`]];
  });
  const missing = Object.entries(keys).filter(([name]) => !pairOf(name));
  const { key, value } = pairOf('name') ?? map.items[0] ?? {};
  if (!key || !value) return replaced;

  const end = text.slice(0, value.range[1]).trimEnd().length;
  if (map.flow) {
    const quote = text[key.range[0]] === '"' ? '"' : '';
    return [...replaced, [end, end, missing.map(([name, to]) => `, ${quote}${name}${quote}: ${to}`).join('')]];
  }
  const lineStart = Math.max(text.lastIndexOf('\n', key.range[0]), text.lastIndexOf('\r', key.range[0])) + 1;
  const newLine = (/\r\n?|\n/.exec(text)?.[0] ?? '\n') + ' '.repeat(key.range[0] - lineStart);
  const lineEnd = end + text.slice(end).search(/[\r\n]|$/);
  return [...replaced, [lineEnd, lineEnd, missing.map(([name, to]) => `${newLine}${name}: ${to}`).join('')]];
}

function dataOf(text: string): { exports: object[] } | undefined {
  try {
    return new YamlDocument('', text.replace(/\r\n?/g, '\n'), (value) => value).value as { exports: Keys[] };
  } catch {
    return undefined;
  }
}
