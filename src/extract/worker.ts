// The entry point of a lane's worker thread.
import { Connection } from './connection.ts';
import { type Lane, type LaneEvent, openLane } from './lane.ts';
import { serve } from './remote.ts';
import type { WorkerLane } from './thread-lane.ts';

const reportEveryMs = 100;

serve<WorkerLane, LaneEvent>((log, emit) => {
  const stopping = new AbortController();
  const { signal } = stopping;
  let opened: Promise<Lane>;
  let reportedAt = 0;
  const onEvent = (event: LaneEvent): void => {
    if ('rows' in event && performance.now() - reportedAt < reportEveryMs) return;
    reportedAt = performance.now();
    emit(event);
  };
  return {
    async open(job, snapshot) {
      const { config, settings } = job.unit;
      const connection = new Connection({ settings: config.source, tuning: settings.tuning, log, signal });
      opened = openLane(job, connection, { log, signal, onEvent, beforePart: async () => {} });
      await opened;
      await (snapshot === undefined ? connection.use(async () => {}) : connection.holdSnapshot(snapshot));
    },
    findKey: async (...request) => (await opened).findKey(...request),
    extract: async (slice) => (await opened).extract(slice),
    stop: async () => stopping.abort(),
    close: async () => (await opened).close(),
  };
});
