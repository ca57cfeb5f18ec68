// Imports go down LAYERS, never up or sideways. Biome's noImportCycles covers circles inside one layer.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';

const FRONT_ENDS = ['cli', 'mcp'];
const LAYERS = [
  FRONT_ENDS,
  ['index.ts'],
  ['commands'],
  ['verify'],
  ['load'],
  ['cdc'],
  ['extract'],
  ['plan'],
  ['sources'],
  ['dataset'],
  ['state'],
  ['stores'],
  ['formats'],
  ['config'],
  ['columns'],
  ['log'],
  ['errors'],
  ['version.ts'],
];
/** What a front end may import besides the library entry: enough to print a version, a log line and an error. */
const OPEN_TO_FRONT_ENDS = ['index.ts', 'log', 'errors', 'version.ts'];

const source = process.argv[2] ?? 'src';
const areaOf = (file) => file.split(sep)[0];
const depthOf = (area) => LAYERS.findIndex((layer) => layer.includes(area));

function importsOf(file) {
  const found = readFileSync(join(source, file), 'utf8').matchAll(/\b(?:from|import)\s*\(?\s*['"](\.[^'"]+)['"]/g);
  return [...found].map(([, specifier]) => join(dirname(file), specifier));
}

function mayImport(from, to) {
  if (from === to) return true;
  return FRONT_ENDS.includes(from) ? OPEN_TO_FRONT_ENDS.includes(to) : depthOf(to) > depthOf(from);
}

function violationsOf(file) {
  if (depthOf(areaOf(file)) < 0) return [`${file} is in no layer`];
  return importsOf(file)
    .filter((target) => !mayImport(areaOf(file), areaOf(target)))
    .map((target) => `${file} may not import ${target}`);
}

const files = readdirSync(source, { recursive: true }).filter((file) => file.endsWith('.ts'));
const violations = files.flatMap(violationsOf);
for (const violation of violations) console.error(violation);
console.log(`Checked the imports of ${files.length} files: ${violations.length} against the layers.`);
process.exitCode = violations.length > 0 ? 1 : 0;
