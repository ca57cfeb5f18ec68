import { RivetError } from '../errors/rivet-error.ts';

/** What went wrong. Once the signal has fired, its reason is the cause and whatever was thrown only an effect. */
export function causeOf(thrown: unknown, signal: AbortSignal): RivetError {
  if (!signal.aborted) return RivetError.from(thrown);
  if (signal.reason instanceof RivetError) return signal.reason;
  return new RivetError('RUN_INTERRUPTED', 'The run was interrupted, and committed nothing. Run it again.');
}
