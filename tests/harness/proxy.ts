import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

interface Trap {
  /** Of `bytesToClient`. */
  readonly at: number;
  readonly spring: (client: Socket) => void;
}

/** A loopback TCP proxy that counts, cuts, stalls and refuses connections. */
export class TcpProxy {
  connections = 0;
  mostAtOnce = 0;
  bytesToClient = 0;
  bytesToServer = 0;
  /** While true, new connections are reset at once. */
  refusing = false;
  /** Called with each accepted client, to listen to what it sends. */
  onClient: ((client: Socket) => void) | undefined;

  readonly #server = createServer({ noDelay: true }, (client) => this.#accept(client));
  readonly #upstreams = new Map<Socket, Socket>();
  readonly #targetPort: number;
  #trap: Trap | undefined;
  #stalled = false;

  private constructor(targetPort: number) {
    this.#targetPort = targetPort;
  }

  static async to(targetPort: number, ownPort = 0): Promise<TcpProxy> {
    const proxy = new TcpProxy(targetPort);
    await once(proxy.#server.listen(ownPort, '127.0.0.1').unref(), 'listening');
    return proxy;
  }

  get port(): number {
    return (this.#server.address() as AddressInfo).port;
  }

  /**
   * Lets exactly `bytes` more reach clients, then ends the connection that carried the last: by an orderly `close`,
   * which is the easier to mistake for the end of the data, or by a `reset`. Acts once, and resolves when it has.
   */
  cutAfter(bytes: number, how: 'close' | 'reset' = 'close'): Promise<void> {
    return this.#arm(bytes, (client) => {
      this.#upstreams.get(client)?.destroy();
      if (how === 'reset') client.resetAndDestroy();
    });
  }

  /** Lets exactly `bytes` more reach clients, then holds back all replies until `resume`. Resolves when it does. */
  stallAfter(bytes: number): Promise<void> {
    return this.#arm(bytes, () => {
      this.#stalled = true;
    });
  }

  resume(): void {
    this.#stalled = false;
    for (const [client, upstream] of this.#upstreams) this.#forward(client, upstream);
  }

  /** Resets every open connection. */
  dropAll(): void {
    for (const client of this.#upstreams.keys()) client.resetAndDestroy();
  }

  async close(): Promise<void> {
    this.dropAll();
    await once(this.#server.close(), 'close');
  }

  #arm(bytes: number, act: Trap['spring']): Promise<void> {
    return new Promise((sprung) => {
      this.#trap = { at: this.bytesToClient + bytes, spring: (client) => sprung(act(client)) };
    });
  }

  #accept(client: Socket): void {
    this.connections += 1;
    client.on('error', () => {});
    if (this.refusing) return void client.resetAndDestroy();
    const upstream = connect({ port: this.#targetPort, host: '127.0.0.1', noDelay: true });
    this.#upstreams.set(client, upstream);
    this.mostAtOnce = Math.max(this.mostAtOnce, this.#upstreams.size);
    this.onClient?.(client);
    client.on('data', (chunk) => (this.bytesToServer += chunk.length)).pipe(upstream);
    client.on('drain', () => this.#forward(client, upstream));
    client.on('close', () => {
      this.#upstreams.delete(client);
      upstream.destroy();
    });
    upstream.on('error', () => {}).on('readable', () => this.#forward(client, upstream));
    // Resumed so that the client's own close is seen although nothing takes its data any more.
    upstream.on('close', () => client.unpipe(upstream).resume().end());
  }

  #forward(client: Socket, upstream: Socket): void {
    while (!this.#stalled && !upstream.destroyed && !client.writableNeedDrain) {
      const chunk: Buffer | null = upstream.read();
      if (chunk === null) return;
      const trap = this.#trap;
      const passed = chunk.subarray(0, trap ? trap.at - this.bytesToClient : chunk.length);
      this.bytesToClient += passed.length;
      client.write(passed);
      if (trap?.at !== this.bytesToClient) continue;
      this.#trap = undefined;
      upstream.unshift(chunk.subarray(passed.length));
      trap.spring(client);
    }
  }
}
