import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The licence and notice texts of every package that esbuild's `metafile` shows in the bundle. */
export function thirdPartyLicences(metafile) {
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
  const folders = new Set(inputs.flatMap((input) => input.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
  const entries = new Set([...folders].map(entryFor).sort());
  return ['This package bundles code from the packages below.', ...entries].join(`\n\n${'-'.repeat(80)}\n`);
}

function entryFor(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const files = readdirSync(folder);
  const textsOf = (pattern) =>
    files.filter((file) => pattern.test(file)).map((file) => readFileSync(join(folder, file), 'utf8').trim());
  const own = textsOf(/^(licen[cs]e|copying|notice)/i);
  const texts = own.length > 0 ? own : textsOf(/^readme/i).flatMap((text) => text.match(/^#+ *licen[cs]e.*/ims) ?? []);
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}
