import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Batch } from '../../src/columns/column.ts';
import type { FormatSettings } from '../../src/config/settings.ts';
import type { Format } from '../../src/formats/format.ts';
import { openFormat } from '../../src/formats/open-format.ts';
import { batchesOf, fieldsOf, type Table } from '../columns/generated.ts';
import { scratchFolder } from '../stand/stand.ts';

export const zstdParquet = { kind: 'parquet', codec: 'zstd' } as const;
export const plainCsv = { kind: 'csv', escapeFormulas: false } as const;

/** One part's bytes. `pause` is awaited before each batch and inside each write to the sink. */
export async function partBytes(format: Format, batches: Batch[], pause?: () => Promise<unknown>): Promise<Buffer> {
  const received: Buffer[] = [];
  const writer = format.startPart({
    async write(chunks) {
      await pause?.();
      received.push(Buffer.concat(chunks));
    },
  });
  for (const batch of batches) {
    if (pause) await pause();
    const pressure = writer.write(batch);
    if (pressure) await pressure;
  }
  await writer.finish();
  return Buffer.concat(received);
}

export async function tableBytes(settings: FormatSettings, table: Table, batchRows?: number): Promise<Buffer> {
  return partBytes(await openFormat(settings, fieldsOf(table)), batchesOf(table, batchRows));
}

export function saved(bytes: Uint8Array): string {
  const path = join(scratchFolder('format'), 'part');
  writeFileSync(path, bytes);
  return path;
}

export async function tableFile(settings: FormatSettings, table: Table, batchRows?: number): Promise<string> {
  return saved(await tableBytes(settings, table, batchRows));
}
