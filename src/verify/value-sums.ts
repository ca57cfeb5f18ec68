import { columnChecksums } from '../columns/checksums.ts';
import type { Manifest } from '../dataset/manifest.ts';
import type { Finding } from '../dataset/verification.ts';
import { finding } from './findings.ts';
import type { ParquetPart } from './parquet/parquet-part.ts';

/** One run's column checksums, computed again from its parts. */
export class ValueSums {
  private readonly sums = new Map<string, bigint>();

  constructor(private readonly manifest: Manifest) {}

  async add(part: ParquetPart): Promise<void> {
    const { checksum_key_column: keyColumn, checksum_render: render } = this.manifest;
    const { fields } = part;
    const checksums = columnChecksums(fields, keyColumn, render ? 'add' : 'xor');
    for await (const batch of part.batches()) checksums.add(batch);
    const sums = checksums.sums();
    for (const [at, { name }] of fields.entries()) {
      const [before, sum] = [this.sums.get(name) ?? 0n, BigInt(sums[at] ?? 0)];
      this.sums.set(name, render ? BigInt.asUintN(64, before + sum) : before ^ sum);
    }
  }

  /** Has a meaning only once every part is added. */
  mismatches(): Finding[] {
    const { run_id, column_checksums: recorded } = this.manifest;
    return (recorded ?? []).flatMap(({ name: column, checksum: expected }) => {
      const actual = this.sums.get(column) ?? 0n;
      if (actual === BigInt(expected)) return [];
      const detail = `The values of '${column}' are not those that ${run_id} read from the source.`;
      return [finding('VALUE_CHECKSUM', detail, { run_id, column, expected, actual: `${actual}` })];
    });
  }
}
