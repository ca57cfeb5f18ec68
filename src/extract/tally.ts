import type { Part } from '../dataset/manifest.ts';
import type { SliceResult } from './lane.ts';

/** The sum of a run's finished slices. Lists follow the order of the fields. */
export class Tally {
  rows = 0;
  bytesRead = 0;
  slices = 0;
  allInSnapshot = true;
  readonly nulls: number[] = [];
  readonly longest: number[] = [];
  readonly nulled: number[] = [];
  readonly checksums: bigint[] = [];
  /** For each of `unique_columns`, the digests of its first `uniqueMaxEntries` values. */
  readonly digests: { chunks: Buffer[]; bytes: number }[] = [];
  private readonly partsBySlice = new Map<number, Part[]>();

  constructor(private readonly uniqueMaxEntries = Number.POSITIVE_INFINITY) {}

  /** In the order of their slices. */
  get parts(): Part[] {
    return [...this.partsBySlice].sort(([a], [b]) => a - b).flatMap(([, parts]) => parts);
  }

  add(index: number, result: SliceResult): void {
    this.partsBySlice.set(index, result.parts);
    this.rows += result.rows;
    this.bytesRead += result.bytes;
    this.slices++;
    this.allInSnapshot &&= result.inSnapshot;
    for (const [at, nulls] of result.nulls.entries()) {
      this.nulls[at] = (this.nulls[at] ?? 0) + nulls;
      this.nulled[at] = (this.nulled[at] ?? 0) + (result.nulled[at] ?? 0);
      this.longest[at] = Math.max(this.longest[at] ?? 0, result.longest[at] ?? 0);
      this.checksums[at] = BigInt.asUintN(64, (this.checksums[at] ?? 0n) + BigInt(result.checksums?.[at] ?? 0));
    }
    for (const [at, encoded] of result.digests.entries()) {
      const tracked = this.digests[at] ?? { chunks: [], bytes: 0 };
      const chunk = Buffer.from(encoded, 'base64').subarray(0, this.uniqueMaxEntries * 8 - tracked.bytes);
      if (chunk.length > 0) tracked.chunks.push(chunk);
      this.digests[at] = { chunks: tracked.chunks, bytes: tracked.bytes + chunk.length };
    }
  }
}
