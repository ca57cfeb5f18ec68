/** Numbers that all the threads of one run see at once. */
export type Counters = Int32Array;

const slots = { part: 0, strain: 1 };

export function newCounters(): Counters {
  return new Int32Array(new SharedArrayBuffer(8));
}

/** No number is used twice, so an upload that lands late never replaces the part of a retry. */
export function nextPartNumber(counters: Counters): number {
  return Atomics.add(counters, slots.part, 1);
}

export function raiseStrain(counters: Counters): void {
  Atomics.add(counters, slots.strain, 1);
}

export function strainLevel(counters: Counters): number {
  return Atomics.load(counters, slots.strain);
}
