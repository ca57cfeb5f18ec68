import { join } from 'node:path';
import { command } from '../stand/command.ts';
import { conda } from '../stand/programs.ts';

const PRELUDE = `import json, sys
import pyarrow as pa, pyarrow.parquet as pq
args = sys.argv[1:]
`;

/**
 * Runs Python with `pa`, `pq` and `args` in scope, and returns its variable `result` through JSON. What JSON lacks,
 * such as a Decimal or a datetime, comes back as its `str`, and bytes as hex.
 */
export async function pyarrow<Result = unknown>(script: string, ...args: string[]): Promise<Result> {
  const prefix = await conda('pyarrow', ['pyarrow']);
  const print = 'print(json.dumps(result, default=lambda v: v.hex() if isinstance(v, bytes) else str(v)))';
  const program = `${PRELUDE}import textwrap\nexec(textwrap.dedent(args.pop(0)))\n${print}`;
  return JSON.parse(await command(join(prefix, 'bin/python'), ['-I', '-c', program, script, ...args]));
}
