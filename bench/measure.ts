import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { duckdb, parquet } from '../tests/harness/duckdb.ts';
import { bareEnvironment } from '../tests/harness/environment.ts';
import { command, onPath } from '../tests/stand/command.ts';
import { debian } from '../tests/stand/programs.ts';
import { scratchFolder } from '../tests/stand/stand.ts';
import type { Contender, Figures, Output } from './comparison.ts';

export type Sample = Figures & Output;

/** Runs the contenders in turn, `repeats` times, each round starting one further on, so drift falls on all alike. */
export async function interleave(contenders: readonly Contender[], repeats: number): Promise<Map<Contender, Sample[]>> {
  const samples = new Map(contenders.map((contender) => [contender, [] as Sample[]]));
  for (let round = 0; round < repeats; round++) {
    const first = round % contenders.length;
    for (const contender of [...contenders.slice(first), ...contenders.slice(0, first)])
      samples.get(contender)?.push(await measure(contender));
  }
  return samples;
}

async function measure(contender: Contender): Promise<Sample> {
  const folder = scratchFolder('run');
  const usage = join(folder, 'usage');
  const { argv, env } = await contender.prepare(folder);
  const time = onPath('time') ?? join((await debian('time', ['time'])).root, 'usr/bin/time');
  // Earlier writes must not be flushed on this run's clock.
  await command('sync', ['-f', folder]);
  const started = performance.now();
  const stdout = await command(time, ['-f', '%U %S %M', '-o', usage, ...argv], {
    cwd: folder,
    env: { ...bareEnvironment(folder), ...env },
  });
  const wall = (performance.now() - started) / 1000;
  const [user, system, peakKb] = readFileSync(usage, 'utf8').split(' ').map(Number) as [number, number, number];
  const output = await (contender.output ?? parquetUnder)(folder, stdout);
  if (output.rows !== contender.rows)
    throw new Error(`${contender.name} gave ${output.rows} rows, not ${contender.rows}`);
  rmSync(folder, { recursive: true });
  return { wall, cpu: user + system, peakMb: peakKb / 1024, ...output };
}

export function parquetUnder(folder: string): Promise<Output> {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.parquet'));
  return parquetOutput(names.map((name) => join(folder, name)));
}

export async function parquetOutput(files: readonly string[]): Promise<Output> {
  // count(*) alone would be answered from the footers.
  const [counted] = await duckdb<{ n: number }>(`SELECT count(hash(#1))::int AS n FROM ${parquet(files)}`);
  return { rows: counted?.n ?? 0, bytes: files.reduce((sum, file) => sum + statSync(file).size, 0) };
}
