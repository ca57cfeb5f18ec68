import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { onTestFinished } from 'vitest';
import type { ErrorReport } from '../../src/errors/rivet-error.ts';
import type { StateOptions } from '../../src/state/open-state.ts';
import { scratchFolder } from '../stand/stand.ts';

export interface Errand extends Omit<StateOptions, 'log'> {
  lease?: string;
  query?: string;
  /** Root may write anywhere, so under root the process becomes `nobody`. */
  unprivileged?: boolean;
  spareDescriptors?: number;
}

export interface Answer {
  logged?: string[];
  leased?: boolean;
  rows?: unknown[];
  error?: ErrorReport;
}

export interface OtherProcess {
  child: ChildProcess;
  ask(errand: Errand): Promise<Answer>;
  kill(): Promise<void>;
}

let program: Promise<string> | undefined;

/** A process that is ready to open a state. It ends with the test. */
export async function otherProcess(): Promise<OtherProcess> {
  program ??= bundle();
  const command = ['-c', 'ulimit -n 256 && exec "$@"', 'sh', process.execPath, await program];
  const child = spawn('/bin/sh', command, { stdio: ['ignore', 'inherit', 'inherit', 'ipc'], env: {} });
  const ended = once(child, 'exit');
  const kill = async (): Promise<void> => {
    child.kill('SIGKILL');
    await ended;
  };
  const answer = async (): Promise<Answer> =>
    (await Promise.race([once(child, 'message'), ended.then(() => Promise.reject(new Error('the process died')))]))[0];
  onTestFinished(kill);
  await answer();
  return {
    child,
    kill,
    ask(errand) {
      child.send(errand);
      return answer();
    },
  };
}

async function bundle(): Promise<string> {
  const folder = scratchFolder('other-process');
  symlinkSync(join(import.meta.dirname, '../../node_modules'), join(folder, 'node_modules'));
  const outfile = join(folder, 'main.mjs');
  await build({
    entryPoints: [join(import.meta.dirname, 'other-process.entry.ts')],
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    packages: 'external',
  });
  return outfile;
}
