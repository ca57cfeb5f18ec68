// The driver has no option for a socket of ours, short of a SOCKS proxy on a listening port. Its version is pinned,
// and it takes one as `existingSocket` in the two functions through which it opens every connection.
import { createRequire } from 'node:module';
import type { HostAddress, MongoClientOptions } from 'mongodb';
import type { Dial } from '../reach/dial.ts';

type Opener = (options: { hostAddress: HostAddress; lookup?: object; existingSocket?: unknown }) => Promise<unknown>;

/** By the client's `lookup` option, which the driver hands down to those functions. */
let dials: WeakMap<object, Dial> | undefined;

/** The options that make a client take its sockets from `dial`. Other clients in the process are not affected. */
export function ownSockets(dial: Dial): MongoClientOptions {
  const lookup = (): void => {};
  dials ??= intercept();
  dials.set(lookup, dial);
  return { lookup };
}

function intercept(): WeakMap<object, Dial> {
  const known = new WeakMap<object, Dial>();
  const openers: Record<'connect' | 'makeSocket', Opener> = createRequire(import.meta.url)('mongodb/lib/cmap/connect');
  for (const name of ['connect', 'makeSocket'] as const) {
    const open = openers[name];
    openers[name] = (options) => {
      const dial = options.lookup && known.get(options.lookup);
      if (!dial) return open(options);
      const { socketPath, host = '', port = 0 } = options.hostAddress;
      return open({ ...options, existingSocket: dial(socketPath ? { path: socketPath } : { host, port }) });
    };
  }
  return known;
}
