import { setImmediate, setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import type { Field } from '../../src/columns/types.ts';
import type { FormatSettings } from '../../src/config/settings.ts';
import type { PartWriter } from '../../src/formats/format.ts';
import { openFormat } from '../../src/formats/open-format.ts';
import { batchesOf, decimal, fieldOf, fieldsOf, list, tableOf } from '../columns/generated.ts';
import { Random } from '../harness/random.ts';
import { partBytes, plainCsv, zstdParquet } from './written.ts';

const random = new Random('part writer');
const rows = Array.from({ length: 3000 }, (_, row) => row);
const table = tableOf({
  id: [{ kind: 'int64' }, rows.map(BigInt)],
  status: [{ kind: 'string' }, rows.map((row) => `status ${row % 3}`)],
  body: [{ kind: 'text' }, rows.map(() => random.bytes(500).toString('hex'))],
});
const fields = fieldsOf(table);
const batches = batchesOf(table, 60);

async function writeAll(writer: PartWriter): Promise<void> {
  for (const batch of batches) await writer.write(batch);
}

describe.each<[string, FormatSettings]>([
  ['Parquet', { ...zstdParquet, rowGroupBytes: 700_000 }],
  ['Parquet, with several writes to a row group', { kind: 'parquet', codec: 'none', rowGroupBytes: 1_400_000 }],
  ['CSV', plainCsv],
])('%s', (_, settings) => {
  test('equal batches give equal bytes, whatever the timing and whatever the format wrote before', async () => {
    const format = await openFormat(settings, fields);
    const first = await partBytes(format, batches);
    const dropped = format.startPart({ write: async () => {} });
    for (const batch of batches.slice(30, 37)) await dropped.write(batch);
    await dropped.abandon();
    expect((await partBytes(format, batches, () => setTimeout(random.int(0, 3)))).equals(first)).toBe(true);
  });

  test('a stalled sink stops the writer, and its writes never overlap', async () => {
    const format = await openFormat(settings, fields);
    const waiting: (() => void)[] = [];
    const writer = format.startPart({ write: () => new Promise((done) => waiting.push(done)) });
    let taken = 0;
    const writing = (async () => {
      for (const batch of batches) await Promise.resolve(writer.write(batch)).then(() => taken++);
      await writer.finish();
    })();
    await expect.poll(() => waiting.length).toBe(1);
    await setTimeout(20);
    expect(taken).toBeLessThan(batches.length / 2);
    while (await Promise.race([writing, setImmediate(true)])) {
      expect(waiting.length).toBeLessThan(2);
      waiting.pop()?.();
    }
    expect(taken).toBe(batches.length);
  });

  test("the sink's failure comes out of write and of finish, and nothing more is sent", async () => {
    const full = new Error('no space');
    let calls = 0;
    const writer = (await openFormat(settings, fields)).startPart({
      async write() {
        calls++;
        throw full;
      },
    });
    await expect(writeAll(writer)).rejects.toBe(full);
    await expect(writer.finish()).rejects.toBe(full);
    await writer.abandon();
    expect(calls).toBe(1);
  });

  test('abandon waits for the write under way, and drops the later ones', async () => {
    const events: string[] = [];
    const writer = (await openFormat(settings, fields)).startPart({
      async write() {
        events.push('started');
        abandoned = writer.abandon();
        await setTimeout(5);
        events.push('ended');
      },
    });
    let abandoned: Promise<void> | undefined;
    for (const batch of batches) writer.write(batch);
    while (!abandoned) await setImmediate();
    await abandoned;
    expect(events).toEqual(['started', 'ended']);
  });

  test('H-023 size tells where to end a part, to within a tenth of the cap', async () => {
    const maxFileBytes = 512 << 10;
    let written = 0;
    const writer = (await openFormat(settings, fields, { maxFileBytes })).startPart({
      async write(chunks) {
        for (const chunk of chunks) written += chunk.length;
      },
    });
    for (const batch of batchesOf(table, 20)) if (writer.size < maxFileBytes) await writer.write(batch);
    await writer.finish();
    expect(Math.abs(written / maxFileBytes - 1)).toBeLessThan(0.1);
  });

  test.each<[string, Field[], string]>([
    ['no column', [], 'no column'],
    ['a repeated name', [fieldOf({ kind: 'bool' }, 'x'), fieldOf({ kind: 'date' }, 'x')], "named 'x'"],
    ['a negative scale', [fieldOf(decimal(5, -2), 'x')], "'x' is decimal(5,-2)"],
    ['a scale above the precision', [fieldOf(list(decimal(2, 5)), 'x')], "'x' is list<decimal(2,5)>"],
  ])('%s is refused before any row', async (_, unwritable, words) => {
    await expect(openFormat(settings, unwritable)).rejects.toMatchObject({
      code: 'RIVET_CONFIG_FORMAT_COLUMN_UNSUPPORTED',
      message: expect.stringContaining(words),
    });
  });
});
