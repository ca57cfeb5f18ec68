import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { loadConfig } from '../../src/config/load-config.ts';
import type { Config } from '../../src/config/settings.ts';
import { RivetError } from '../../src/errors/rivet-error.ts';

type Block = Record<string, unknown>;
type Files = Record<string, string | Uint8Array>;

/** Changes to a minimal valid config. A key set to `undefined` is removed. */
export interface Changes {
  top?: Block;
  source?: Block;
  export?: Block;
}

export function configText(changes: Changes = {}): string {
  const destination = { type: 'local', path: 'out' };
  return stringify({
    source: { type: 'postgres', url: 'postgres://app@localhost/shop', ...changes.source },
    exports: [{ name: 'orders', table: 'orders', format: 'parquet', destination, ...changes.export }],
    ...changes.top,
  });
}

/** A directory that holds these files until the test ends. */
export function directoryWith(files: Files): string {
  const directory = mkdtempSync(join(tmpdir(), 'rivet-config-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content);
  }
  return directory;
}

export async function load(
  config: Changes | string | Uint8Array,
  { params, files }: { params?: Record<string, string>; files?: Files } = {},
): Promise<Config & { warnings: string[] }> {
  const content = typeof config === 'string' || config instanceof Uint8Array ? config : configText(config);
  const path = join(directoryWith({ ...files, 'rivet.yaml': content }), 'rivet.yaml');
  const warnings: string[] = [];
  return { ...(await loadConfig(path, { params, log: (_, message) => warnings.push(message) })), warnings };
}

export async function refusalOf(action: () => unknown): Promise<RivetError> {
  try {
    await action();
  } catch (error) {
    if (error instanceof RivetError) return error;
    throw error;
  }
  throw new Error('Nothing was refused.');
}
