import { isIPv6 } from 'node:net';
import type { Place } from '../place.ts';

/** A name, an IP address without its brackets, or a socket path. */
export function resolveHost(written: string, place: Place): string {
  const host = written.replace(/^\[(.*)\]$/, '$1');
  if (host.startsWith('/') || isIPv6(host) || !/[\s:/@?#,]/.test(host)) return host;
  const message = 'This must be one host name or address alone. Put a port under `port`, and a login under `user`.';
  throw place.error('CONFIG_SOURCE_CONNECTION_INVALID', message);
}
