import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { systemCode } from '../../errors/rivet-error.ts';

/** The process behind a lease, in terms by which a neighbour can prove it dead. */
export interface Holder {
  /** Equal only between processes that see the same process table; null when that cannot be established. */
  scope: string | null;
  pid: number;
  /** Tells the process from a later one with the same pid. */
  started: string | null;
}

export function thisProcess(): Holder {
  return { scope: scope(), pid: process.pid, started: statusOf(process.pid)?.started ?? null };
}

/** False whenever there is doubt: the lease then passes on only once it has expired. */
export function isDead(holder: Holder, witness: Holder): boolean {
  if (holder.scope === null || holder.scope !== witness.scope) return false;
  const status = statusOf(holder.pid);
  if (status) return status.zombie || status.started !== holder.started;
  try {
    process.kill(holder.pid, 0);
    return false;
  } catch (thrown) {
    return systemCode(thrown) === 'ESRCH';
  }
}

/** Containers can share a host name and still not see one another's processes, so Linux needs more than the name. */
function scope(): string | null {
  if (process.platform !== 'linux') return `${process.platform} ${hostname()}`;
  const boot = unlessUnreadable(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim());
  const [self, pids, clock = ''] = ['self', 'self/ns/pid', 'self/ns/time'].map((link) =>
    unlessUnreadable(() => readlinkSync(`/proc/${link}`)),
  );
  return boot && pids && self === String(process.pid) ? `${hostname()} ${boot} ${pids} ${clock}` : null;
}

/** Fields 3 and 22 of proc_pid_stat(5). Field 2, the command in brackets, may itself hold spaces and brackets. */
function statusOf(pid: number): { zombie: boolean; started: string | undefined } | undefined {
  const stat = unlessUnreadable(() => readFileSync(`/proc/${pid}/stat`, 'utf8'));
  const fields = stat?.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields && { zombie: fields[0] === 'Z', started: fields[19] };
}

function unlessUnreadable(read: () => string): string | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
