import { setTimeout as sleep } from 'node:timers/promises';
import { RivetError } from '../../errors/rivet-error.ts';
import type { Log } from '../../log/log.ts';
import { Attempt } from './attempt.ts';
import { errorFor, type Failure, type FailureKind, isPassing, type Operation } from './failure.ts';

const retries = 5;
const firstBackoffMs = 200;
const slowFactor = 10;

interface SendOptions<T> {
  /** Failures that answer the question, and what each means. */
  answers?: Partial<Record<FailureKind, T>>;
  /** The store works for long before it answers, as when it copies or assembles an object. */
  slow?: boolean;
}

/** Makes a request that is safe to repeat, with retries and a watchdog. It fails only with a `RivetError`. */
export type Send = <T>(request: (attempt: Attempt) => Promise<T>, options?: SendOptions<T>) => Promise<T>;

export interface SendContext {
  operation: Operation;
  explain(thrown: unknown): Failure;
  /** Lists one key, which fails with `DEST_CONTAINER_NOT_FOUND` where the bucket is missing. */
  probe(hurry?: AbortSignal): Promise<unknown>;
  log: Log;
  /** Once it has fired, no request is tried twice. */
  hurry?: AbortSignal;
  /** Once it has fired, no request goes on. */
  stop?: AbortSignal;
}

export function sender(context: SendContext): Send {
  const { operation, hurry, stop } = context;
  return async <T>(request: (attempt: Attempt) => Promise<T>, { answers = {}, slow }: SendOptions<T> = {}) => {
    const patienceMs = stallLimitMs() * (slow ? slowFactor : 1);
    for (let retry = 0; !stop?.aborted; retry++) {
      const outcome = await tryOnce(request, patienceMs, context);
      if ('result' in outcome) return outcome.result;
      if (stop?.aborted) break;
      if (outcome.kind in answers) return answers[outcome.kind] as T;
      const error = errorFor(outcome, operation);
      if (!isPassing(outcome) || retry === retries || hurry?.aborted) throw error;
      context.log('debug', `Retrying: ${error.message}`);
      const backoffMs = firstBackoffMs * 2 ** retry * (0.5 + Math.random() / 2);
      await sleep(backoffMs, undefined, { signal: stop }).catch(() => {});
    }
    throw new RivetError('RUN_INTERRUPTED', `Interrupted while writing ${operation.bucket}/${operation.key}.`);
  };
}

async function tryOnce<T>(
  request: (attempt: Attempt) => Promise<T>,
  patienceMs: number,
  context: SendContext,
): Promise<{ result: T } | Failure> {
  const attempt = new Attempt(patienceMs);
  try {
    return { result: await attempt.run(request, context.stop) };
  } catch (thrown) {
    if (attempt.stalled) return { kind: 'passing', detail: `the connection was silent for ${patienceMs / 1000} s` };
    return clarified(context.explain(thrown), context);
  }
}

async function clarified(failure: Failure, { operation, probe, hurry }: SendContext): Promise<Failure> {
  if (failure.kind === 'not-found') {
    if (operation.verb === 'list') return { ...failure, kind: 'no-bucket' };
    await probe(hurry);
    return { ...failure, kind: 'no-object' };
  }
  // A store that refuses a body may hang up while it is being sent, and the reset overtakes the refusal.
  if (failure.kind === 'unanswered' && operation.verb === 'write') {
    await probe(AbortSignal.abort()).catch((error: RivetError) => {
      if (error.is('DEST_CONTAINER_NOT_FOUND')) throw error;
    });
  }
  return failure;
}

export function stallLimitMs(): number {
  const seconds = Number(process.env.RIVET_STORE_TIMEOUT_S || 60);
  if (seconds > 0 && seconds <= 86_400) return seconds * 1000;
  throw new RivetError('CLI_VALUE_INVALID', 'Set RIVET_STORE_TIMEOUT_S to a number of seconds above 0, up to 86400.');
}
