import type { Duplex } from 'node:stream';
import { connectionLost } from '../sql/errors.ts';

const headerBytes = 4;
/** A payload of this length continues in the next packet. */
const fullPacket = 0xffffff;
const bufferBytes = 512 * 1024;
/** The socket is paused while this much waits to be framed. */
const maxBacklogBytes = 256 * 1024;

/**
 * Cuts a socket's bytes into payloads, without allocating. The reader pulls: while it does not call `fill`, the socket
 * stops being read and the server's own writes block.
 */
export class Inbox {
  /** Every payload that `next` has found since the last `fill` lies whole in here. */
  bytes: Buffer = Buffer.allocUnsafeSlow(bufferBytes);
  view: DataView = new DataView(this.bytes.buffer);
  /** The current payload. */
  start = 0;
  end = 0;

  readonly #socket: Duplex;
  #unframed = 0;
  #filled = 0;
  #backlog: Buffer[] = [];
  #backlogBytes = 0;
  #wake: (() => void) | undefined;
  #lost: Error | undefined;

  constructor(socket: Duplex) {
    this.#socket = socket;
    socket.on('data', (chunk: Buffer) => {
      this.#backlog.push(chunk);
      this.#backlogBytes += chunk.length;
      if (this.#backlogBytes >= maxBacklogBytes) socket.pause();
      this.#wake?.();
    });
    for (const event of ['error', 'end', 'close']) {
      socket.on(event, (cause: unknown) => {
        this.#lost ??= connectionLost('MySQL', cause instanceof Error ? cause : undefined);
        this.#wake?.();
      });
    }
  }

  /** Moves to the next payload, or returns false if it has not yet arrived whole. */
  next(): boolean {
    const at = this.#unframed;
    const length = this.#wholeLength(at);
    if (length < 0) return false;
    if (length === fullPacket) return this.#joinPackets();
    this.start = at + headerBytes;
    this.#unframed = this.end = this.start + length;
    return true;
  }

  /** What has arrived of the first packet of the next payload, if that payload spans several. */
  longPayloadSoFar(): [start: number, end: number] | undefined {
    const start = this.#unframed + headerBytes;
    const isLong = start <= this.#filled && (this.view.getUint32(this.#unframed, true) & fullPacket) === fullPacket;
    return isLong ? [start, Math.min(this.#filled, start + fullPacket)] : undefined;
  }

  /** Waits for more bytes, and overwrites the payloads found so far. Throws once none can come. */
  async fill(): Promise<void> {
    while (this.#backlog.length === 0) {
      if (this.#lost) throw this.#lost;
      await new Promise<void>((wake) => {
        this.#wake = wake;
      });
    }
    this.#makeRoom(this.#backlogBytes);
    for (const chunk of this.#backlog) this.#filled += chunk.copy(this.bytes, this.#filled);
    this.#backlog.length = this.#backlogBytes = 0;
    if (this.#socket.isPaused()) this.#socket.resume();
  }

  /** The payload length of the packet at `at`, or -1 while any of it is missing. */
  #wholeLength(at: number): number {
    if (at + headerBytes > this.#filled) return -1;
    const length = this.view.getUint32(at, true) & fullPacket;
    return at + headerBytes + length > this.#filled ? -1 : length;
  }

  /** Once the last packet of a long payload is here, closes the gaps that the headers leave. */
  #joinPackets(): boolean {
    const pieces: [start: number, end: number][] = [];
    let at = this.#unframed;
    for (let length = fullPacket; length === fullPacket; at += headerBytes + length) {
      length = this.#wholeLength(at);
      if (length < 0) return false;
      pieces.push([at + headerBytes, at + headerBytes + length]);
    }
    this.start = this.end = this.#unframed + headerBytes;
    for (const [start, end] of pieces) this.end += this.bytes.copy(this.bytes, this.end, start, end);
    this.#unframed = at;
    return true;
  }

  #makeRoom(more: number): void {
    const kept = this.#filled - this.#unframed;
    const old = this.bytes;
    if (kept + more > old.length) {
      this.bytes = Buffer.allocUnsafeSlow(Math.max(kept + more, old.length * 2));
      this.view = new DataView(this.bytes.buffer);
    } else if (this.#unframed === 0) return;
    this.#filled = old.copy(this.bytes, 0, this.#unframed, this.#filled);
    this.#unframed = 0;
  }
}

/** A command as packets, numbered from zero. */
export function framed(payload: Buffer): Buffer {
  const pieces: Buffer[] = [];
  for (let at = 0, sequence = 0; at <= payload.length; at += fullPacket, sequence++) {
    const piece = payload.subarray(at, at + fullPacket);
    pieces.push(Buffer.of(piece.length, piece.length >> 8, piece.length >> 16, sequence), piece);
  }
  return Buffer.concat(pieces);
}
