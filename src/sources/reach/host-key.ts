import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import type { ServerHostKeyAlgorithm } from 'ssh2';
import { formatHost } from '../../config/connection-url.ts';
import type { SshSettings } from '../../config/settings.ts';
import { readTextFile } from '../../config/text-file.ts';
import { RivetError } from '../../errors/rivet-error.ts';
import { knownKeys, knownName } from './known-hosts.ts';

export interface HostKeyCheck {
  /** A server has several keys and shows one, so the types that we know it by are asked for first. */
  algorithms: ServerHostKeyAlgorithm[];
  refusalOf(offered: Buffer): RivetError | undefined;
}

const algorithms: readonly ServerHostKeyAlgorithm[] = [
  'ssh-ed25519',
  'ecdsa-sha2-nistp256',
  'ecdsa-sha2-nistp384',
  'ecdsa-sha2-nistp521',
  'rsa-sha2-512',
  'rsa-sha2-256',
];

/** Trusts what the user has written down and nothing else: there is no trust on first use. */
export function hostKeyCheck(ssh: SshSettings): HostKeyCheck {
  const { trust } = ssh;
  if ('knownHosts' in trust) return knownHostsCheck(ssh, trust.knownHosts);
  const objection = `but \`ssh.fingerprint\` is ${trust.fingerprint}. ${confirm}, then write it there.`;
  return {
    algorithms: [...algorithms],
    refusalOf: (offered) =>
      fingerprintOf(offered) === trust.fingerprint ? undefined : refusal(ssh, offered, objection),
  };
}

const confirm = "Confirm the key with the host's administrator";

function knownHostsCheck(ssh: SshSettings, path: string): HostKeyCheck {
  const name = knownName(ssh.host, ssh.port);
  const known = knownKeys(existsSync(path) ? readTextFile(path, 'known_hosts', 'CONFIG_FILE_UNREADABLE') : '', name);
  const trusted = known.filter(({ revoked }) => !revoked);
  const isKnown = (algorithm: string): boolean =>
    trusted.some(({ type }) => type === (algorithm.startsWith('rsa-') ? 'ssh-rsa' : algorithm));
  return {
    algorithms: algorithms.toSorted((a, b) => Number(isKnown(b)) - Number(isKnown(a))),
    refusalOf(offered) {
      const entries = known.filter(({ key }) => key.equals(offered));
      if (entries.some(({ revoked }) => revoked)) {
        return refusal(ssh, offered, `which ${path} marks as revoked. Have the host's key replaced.`);
      }
      if (entries.length > 0) return undefined;
      const finding = `but ${path} has ${trusted.length > 0 ? 'another' : 'no'} key for ${name}`;
      return refusal(ssh, offered, `${finding}. ${confirm}, then add it there or write it as \`ssh.fingerprint\`.`);
    },
  };
}

function fingerprintOf(key: Buffer): string {
  return `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=$/, '')}`;
}

function refusal(ssh: SshSettings, offered: Buffer, objection: string): RivetError {
  const message = `The SSH host ${formatHost(ssh)} offered the key ${fingerprintOf(offered)}, ${objection}`;
  return new RivetError('SOURCE_SSH_HOST_KEY_REFUSED', message);
}
