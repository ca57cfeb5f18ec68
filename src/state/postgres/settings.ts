import type { ConnectionOptions } from 'node:tls';
import type { ClientConfig } from 'pg';
import { type Address, parseAddress } from '../../config/address.ts';
import { formatHost, isLoopback } from '../../config/connection-url.ts';
import { readTextFile } from '../../config/text-file.ts';
import { messageOf, RivetError } from '../../errors/rivet-error.ts';
import type { Log } from '../../log/log.ts';

export interface Server {
  /** How messages name it: no credentials. */
  name: string;
  /** Ways to connect, to be tried in order. */
  routes: ClientConfig[];
}

/** Reads the URL as libpq would, and warns when it lets the state leave this machine unencrypted. */
export function readServer(url: string, log: Log): Server {
  const { hosts, user, password, database, parameters } = readAddress(url);
  const given = new Map(parameters);
  const encryptions = encryptionsOf(given);
  const name = `postgresql://${hosts.map(formatHost).join(',')}/${database ?? ''}`;
  const remote = hosts.some(({ host, address = host }) => !isLoopback(address) && !address.startsWith('/'));
  if (remote && encryptions.includes(false)) {
    log('warn', `The state ${name} may be reached in plaintext. Add sslmode=verify-full to RIVET_STATE_URL.`);
  }
  const login = { user, password, database, options: given.get('options') };
  const routes = hosts.flatMap(({ host, port, address = host }) =>
    encryptions.map((tls) => ({ ...login, host: address, port, ssl: tls && { ...tls, host } })),
  );
  return { name, routes };
}

export function readLeaseTtl(text: string | undefined): number {
  const seconds = Number(text || 30);
  if (Number.isInteger(seconds) && seconds >= 1 && seconds <= 86_400) return seconds;
  const message = `RIVET_STATE_LEASE_TTL_S is '${text}'. Set it to a whole number of seconds from 1 to 86400.`;
  throw new RivetError('CLI_VALUE_INVALID', message);
}

function readAddress(url: string): Address {
  try {
    return parseAddress('postgres', url);
  } catch (cause) {
    throw new RivetError('CLI_VALUE_INVALID', `RIVET_STATE_URL: ${messageOf(cause)}`, { cause });
  }
}

function encryptionsOf(parameters: ReadonlyMap<string, string>): (ConnectionOptions | false)[] {
  const mode = parameters.get('sslmode') ?? (parameters.get('ssl') === 'true' ? 'require' : 'disable');
  if (mode === 'disable') return [false];
  const [ca, cert, key] = ['sslrootcert', 'sslcert', 'sslkey'].map((name) => {
    const path = parameters.get(name);
    return path && path !== 'system' ? readTextFile(path, `the state's ${name}`, 'CONFIG_FILE_UNREADABLE') : undefined;
  });
  const verified = { ca, cert, key };
  const anyName = { ...verified, checkServerIdentity: (): undefined => undefined };
  const encrypted = { ...anyName, rejectUnauthorized: ca !== undefined };
  switch (mode) {
    case 'allow':
      return [false, encrypted];
    case 'prefer':
      return [encrypted, false];
    case 'require':
      return [encrypted];
    case 'verify-ca':
      return [anyName];
    case 'verify-full':
      return [verified];
    default:
      throw new RivetError(
        'CLI_VALUE_INVALID',
        `RIVET_STATE_URL has sslmode=${mode}. Use disable, allow, prefer, require, verify-ca or verify-full.`,
      );
  }
}
