import { Duplex } from 'node:stream';
import type { ClientChannel } from 'ssh2';
import { RivetError } from '../../errors/rivet-error.ts';
import type { Bastion } from './bastion.ts';
import type { Peer } from './dial.ts';

type Done = (error?: Error | null) => void;

/**
 * An SSH channel with as much of `net.Socket` as the drivers use. While it is not read, the channel's window stays
 * shut, and so the bastion stops reading from the database.
 */
export class TunnelSocket extends Duplex {
  #channel: ClientChannel | undefined;
  #release: (() => void) | undefined;
  #writing: Done | undefined;
  #idle: NodeJS.Timeout | undefined;

  constructor(bastion: () => Bastion, peer: Peer) {
    super({ allowHalfOpen: false });
    // A tunnel may drop after the driver has stopped listening.
    this.on('error', () => {});
    this.#open(bastion, peer).catch((thrown: unknown) => this.#fail(RivetError.from(thrown)));
  }

  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }

  setTimeout(ms: number): this {
    clearTimeout(this.#idle);
    this.#idle = ms > 0 ? setTimeout(() => this.emit('timeout'), ms).unref() : undefined;
    return this;
  }

  override _read(): void {
    this.#channel?.resume();
  }

  override _write(chunk: Buffer, _encoding: BufferEncoding, done: Done): void {
    this.#writing = done;
    const send = (): void => void this.#channel?.write(chunk, () => this.#written());
    if (this.#channel) send();
    else this.once('connect', send);
  }

  override _final(done: Done): void {
    this.#channel?.end();
    done();
  }

  override _destroy(error: Error | null, done: Done): void {
    this.setTimeout(0);
    // ssh2 frees a channel only once it has been read to its end.
    this.#channel?.removeAllListeners('data').resume().close();
    this.#release?.();
    // As with a real socket, `close` comes later, so that TLS can first say why it hung up.
    setImmediate(() => {
      done(error);
      // ssh2 never calls back for a write to a closed channel.
      this.#written(error);
    });
  }

  async #open(liveBastion: () => Bastion, peer: Peer): Promise<void> {
    const bastion = liveBastion();
    this.#release = bastion.hold((failure) => this.#fail(failure));
    const channel = await bastion.open(peer);
    channel.on('error', () => this.destroy());
    if (this.destroyed) return channel.resume().close();
    this.#channel = channel;
    channel.on('end', () => this.push(null)).on('close', () => this.#written());
    channel.on('data', (chunk: Buffer) => {
      this.#idle?.refresh();
      if (!this.push(chunk)) channel.pause();
    });
    this.emit('connect');
  }

  /** Each socket gets its own copy, because drivers write on the errors that they see. */
  #fail(failure: RivetError): void {
    this.destroy(failure.reworded(failure.message));
  }

  #written(error?: Error | null): void {
    const done = this.#writing;
    this.#writing = undefined;
    done?.(error);
  }
}
