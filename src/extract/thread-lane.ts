import { Worker } from 'node:worker_threads';
import type { Lane, LaneEvent, LaneHooks, LaneJob } from './lane.ts';
import { Remote } from './remote.ts';

export interface WorkerLane extends Lane {
  /** Resolves once the lane has a connection, inside `snapshot` if one is named. */
  open(job: LaneJob, snapshot?: string): Promise<void>;
  /** Fails whichever call is running. */
  stop(): Promise<void>;
}

/** A lane in a thread of its own. The run must already be in the commit log. */
export async function openThreadLane(
  job: LaneJob,
  snapshot: string | undefined,
  { log, signal, onEvent }: Omit<LaneHooks, 'beforePart'>,
): Promise<Lane> {
  // A small young generation is what keeps a thread's memory low.
  const resourceLimits = { maxYoungGenerationSizeMb: 8 };
  const worker = new Worker(new URL('./worker.js', import.meta.url), { resourceLimits });
  const remote = new Remote<WorkerLane, LaneEvent>(worker, { log, onEvent });
  const stop = (): void => void remote.call('stop').catch(() => {});
  const close = async (): Promise<void> => {
    signal.removeEventListener('abort', stop);
    await remote.call('close').catch(() => {});
    await worker.terminate();
  };
  signal.addEventListener('abort', stop);
  try {
    signal.throwIfAborted();
    await remote.call('open', job, snapshot);
  } catch (thrown) {
    await close();
    throw thrown;
  }
  return {
    findKey: (...request) => remote.call('findKey', ...request),
    extract: (slice) => remote.call('extract', slice),
    close,
  };
}
