import { ByteBuffer } from '../../columns/byte-buffer.ts';
import type { Field } from '../../columns/types.ts';
import type { Format } from '../format.ts';
import { SinkQueue } from '../sink-queue.ts';
import { headerLine, rowWriter } from './rows.ts';

const chunkBytes = 512 << 10;

export function csvFormat(fields: readonly Field[], escapeFormulas: boolean): Format {
  const header = headerLine(fields, escapeFormulas);
  const writeRows = rowWriter(fields, escapeFormulas);
  const spare: ByteBuffer[] = [];

  return {
    startPart(sink) {
      const queue = new SinkQueue();
      let sent = 0;
      let lines = spare.pop() ?? new ByteBuffer();
      lines.append(header);

      const send = (chunk: ByteBuffer): Promise<void> =>
        queue.add(async () => {
          if (chunk.size > 0) await sink.write([chunk.contents()]);
          chunk.clear();
          spare.push(chunk);
        });

      return {
        write(batch) {
          writeRows(batch, lines);
          if (lines.size < chunkBytes) return undefined;
          // The next chunk fills while the sink takes this one, so only the one before is waited for.
          const earlier = queue.backlog;
          sent += lines.size;
          send(lines);
          lines = spare.pop() ?? new ByteBuffer();
          return earlier;
        },
        get size() {
          return sent + lines.size;
        },
        finish() {
          const last = lines;
          sent += last.size;
          lines = new ByteBuffer();
          return send(last);
        },
        abandon: () => queue.abandon(),
      };
    },
  };
}
