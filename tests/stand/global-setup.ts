import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { command } from './command.ts';
import { openStand, standFolder } from './stand.ts';

export default async function setup(): Promise<() => Promise<void>> {
  await command(process.execPath, ['scripts/build.js'], { cwd: join(import.meta.dirname, '../..') });
  const close = openStand();
  return async () => {
    reportSkips(join(standFolder(), 'skips'));
    await close();
  };
}

function reportSkips(list: string): void {
  if (!existsSync(list)) return;
  const byReason = new Map<string, Set<string>>();
  for (const line of readFileSync(list, 'utf8').trim().split('\n')) {
    const { what, why } = JSON.parse(line) as { what: string; why: string };
    const [reason = why] = why.split('\n');
    byReason.set(reason, (byReason.get(reason) ?? new Set()).add(what));
  }
  for (const [reason, skipped] of byReason) console.warn(`Skipped (${reason}):\n  ${[...skipped].join('\n  ')}`);
}
