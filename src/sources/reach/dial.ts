import { connect, type OnReadOpts } from 'node:net';
import type { Duplex } from 'node:stream';

/** A TCP port, or a Unix socket. Through a tunnel, the bastion resolves it. */
export type Peer = { host: string; port: number } | { path: string };

/** Returns at once. The socket emits `connect` or `error`, and holds writes back until then. A tunnel ignores `onread`. */
export type Dial = (peer: Peer, onread?: OnReadOpts) => Duplex;

export function dialDirectly(peer: Peer, onread?: OnReadOpts): Duplex {
  return connect({ ...peer, onread, noDelay: true, keepAlive: true, keepAliveInitialDelay: 30_000 });
}
