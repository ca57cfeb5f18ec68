import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { framed, Inbox } from '../../../src/sources/mysql/inbox.ts';
import { Random } from '../../harness/random.ts';

const FULL_PACKET = 0xffffff;

/** The payloads found in `wire`, when it arrives in pieces of the given sizes and then ends. */
async function payloadsOf(wire: Buffer, pieceBytes: () => number): Promise<Buffer[]> {
  const socket = new PassThrough();
  const inbox = new Inbox(socket);
  const payloads: Buffer[] = [];
  for (let at = 0; at < wire.length; ) {
    const piece = wire.subarray(at, at + pieceBytes());
    at += piece.length;
    const filled = inbox.fill();
    socket.write(piece);
    await filled;
    while (inbox.next()) payloads.push(Buffer.from(inbox.bytes.subarray(inbox.start, inbox.end)));
  }
  await once(socket.end(), 'end');
  await expect(inbox.fill()).rejects.toMatchObject({ transient: 'connection' });
  return payloads;
}

test('payloads survive any cut, and half a packet is none', async () => {
  const random = new Random('mysql inbox');
  const sent = Array.from({ length: 200 }, () => random.bytes(random.int(1, 40)));
  const wire = Buffer.concat(sent.map(framed));
  expect(await payloadsOf(wire.subarray(0, -1), () => random.int(1, 30))).toEqual(sent.slice(0, -1));
});

test.each([FULL_PACKET - 1, FULL_PACKET, FULL_PACKET + 1, FULL_PACKET * 2])(
  'a payload of %i bytes is joined whole',
  async (length) => {
    const sent = [Buffer.from('before'), Buffer.alloc(length, 'seven b'), Buffer.from('after')];
    const payloads = await payloadsOf(Buffer.concat(sent.map(framed)), () => 1_000_003);
    expect(payloads.map((payload, at) => sent[at]?.equals(payload))).toEqual([true, true, true]);
  },
);
