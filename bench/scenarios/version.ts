import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Contender, Scenario } from '../comparison.ts';
import { RIVET } from '../contenders.ts';

const version: Contender = {
  name: 'rivet --version',
  rows: 1,
  prepare: async () => ({ argv: [...RIVET, '--version'] }),
  output: async (_, stdout) => ({ rows: stdout.match(/^rivet \d/gm)?.length ?? 0 }),
};

const empty: Contender = {
  name: 'empty Node script',
  rows: 0,
  async prepare(folder) {
    writeFileSync(join(folder, 'empty.js'), '');
    return { argv: [process.execPath, 'empty.js'] };
  },
  output: async (_, stdout) => ({ rows: stdout.length }),
};

export const scenario: Scenario = async () => [
  {
    title: 'Start-up',
    contenders: [version, empty],
    repeats: 21,
    targets: (of) => [{ what: 'time against the empty script', value: of(version).wall / of(empty).wall, atMost: 3 }],
  },
];
