import { xxh3 } from '../columns/fingerprint.ts';
import type { Part } from '../dataset/manifest.ts';
import { recordedParts } from '../dataset/recovery.ts';
import { redact } from '../errors/redact.ts';
import type { RivetError } from '../errors/rivet-error.ts';
import type { Plan, Span } from '../plan/plan.ts';
import { brokenWindows } from '../plan/windows.ts';
import { beginCheckpoint, type CheckpointTerms, saveTask, type Task } from '../state/checkpoints.ts';
import type { Store } from '../stores/store.ts';
import type { SliceResult } from './lane.ts';
import { PartDigest } from './part-file.ts';
import type { Run } from './run.ts';
import type { NumberedSlice } from './slice-queue.ts';

/** A slice that an earlier attempt finished, and whose parts are still as it left them. */
export interface Adopted {
  task: Task;
  span: Span;
  result: SliceResult;
}

const rereadStep = 8 * 1024 * 1024;

/** Records a run's slices in the state as they finish. */
export class Checkpointer {
  private readonly basis: string;

  /** `basis` is all that shapes a slice's parts and facts. A slice that was read on another basis is read again. */
  constructor(
    private readonly run: Run,
    private readonly terms: CheckpointTerms,
    basis: unknown,
  ) {
    this.basis = xxh3(JSON.stringify(basis));
  }

  async adopt(): Promise<Adopted[]> {
    const { resumed, dataset, unit, log } = this.run;
    const completed = resumed?.tasks.filter((task) => task.status === 'completed') ?? [];
    const adopted: Adopted[] = [];
    for (const task of completed) {
      const span = parseSpan(task);
      const parts = recordedParts(task);
      const result = parseResult(task);
      if (result?.basis !== this.basis || result.rows !== parts.reduce((sum, part) => sum + part.rows, 0)) continue;
      const intact = await Promise.all(parts.map((part) => isIntact(dataset.store, part, unit.settings.verify)));
      if (!intact.includes(false)) adopted.push({ task, span, result: { ...result, inSnapshot: false } });
    }
    if (resumed) {
      const again = completed.length - adopted.length;
      const reread = again > 0 ? ` ${again} more no longer match their parts or the table, and are read again.` : '';
      log('warn', `Resuming ${resumed.checkpoint.runId}, which has finished ${adopted.length} slice(s).${reread}`);
    }
    return adopted;
  }

  async begin(adopted: readonly Adopted[], plan: Plan, firstIndex: number): Promise<void> {
    const { claim, attempt, dataset, resumed, outcome, state } = this.run;
    const startedAt = resumed?.checkpoint.startedAt ?? outcome.startedAt.toISOString();
    const pending = plan.work.flatMap((slice, at) =>
      slice.kind === 'slice' ? [taskOf({ index: firstIndex + at, slice }, { status: 'pending', attempts: 0 })] : [],
    );
    await state.write([
      ...beginCheckpoint(claim.owner, {
        runId: attempt.run_id,
        terms: this.terms,
        location: dataset.location,
        startedAt,
      }),
      ...[...adopted.map(({ task }) => task), ...pending].map((task) => saveTask(claim.owner, attempt.nonce, task)),
    ]);
  }

  completed(slice: NumberedSlice, attempts: number, result: SliceResult): Promise<void> {
    return this.save(
      taskOf(slice, { status: 'completed', attempts, result: JSON.stringify({ ...result, basis: this.basis }) }),
    );
  }

  failed(slice: NumberedSlice, attempts: number, error: RivetError): Promise<void> {
    return this.save(
      taskOf(slice, { status: 'failed', attempts, last_error: `[${error.code}] ${redact(error.message)}` }),
    );
  }

  private save(task: Task): Promise<void> {
    return this.run.state.write([saveTask(this.run.claim.owner, this.run.attempt.nonce, task)]);
  }
}

function taskOf({ index, slice }: NumberedSlice, fields: Pick<Task, 'status' | 'attempts'> & Partial<Task>): Task {
  return { slice_index: index, span: JSON.stringify(slice.span), result: null, last_error: null, ...fields };
}

function parseSpan(task: Task): Span {
  try {
    return { ...JSON.parse(task.span) };
  } catch {
    throw brokenWindows('do not parse');
  }
}

function parseResult(task: Task): (SliceResult & { basis: string }) | undefined {
  try {
    return JSON.parse(task.result ?? '');
  } catch {
    return undefined;
  }
}

async function isIntact(store: Store, part: Part, verify: 'size' | 'content'): Promise<boolean> {
  const stored = await store.stat(part.path);
  if (stored?.size !== part.size_bytes) return false;
  if (stored.md5 !== undefined) return stored.md5 === part.content_md5;
  if (verify === 'size') return true;
  const digest = new PartDigest();
  for (let start = 0; start < stored.size; start += rereadStep) {
    digest.add(
      (await store.get(part.path, { start, end: Math.min(start + rereadStep, stored.size) })) ?? Buffer.alloc(0),
    );
  }
  return digest.finish().content_fingerprint === part.content_fingerprint;
}
