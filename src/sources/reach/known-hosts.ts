// OpenSSH's known_hosts format, as sshd(8) describes it.
import { createHmac } from 'node:crypto';

export interface KnownKey {
  type: string;
  /** The key in SSH's wire form. */
  key: Buffer;
  revoked: boolean;
}

/** How known_hosts spells a server. */
export function knownName(host: string, port: number): string {
  return (port === 22 ? host : `[${host}]:${port}`).toLowerCase();
}

/** The keys that the file lists for that name. Authorities are passed over, as host certificates are not read. */
export function knownKeys(text: string, name: string): KnownKey[] {
  return text.split('\n').flatMap((line) => {
    const words = line.trim().split(/\s+/);
    const marker = /^[@#]/.test(words[0] ?? '') ? words.shift() : undefined;
    const [hosts = '', type, key] = words;
    if (!type || !key || (marker && marker !== '@revoked') || !matches(hosts, name)) return [];
    return [{ type, key: Buffer.from(key, 'base64'), revoked: marker === '@revoked' }];
  });
}

function matches(hosts: string, name: string): boolean {
  if (hosts.startsWith('|1|')) {
    const [salt = '', hash] = hosts.slice('|1|'.length).split('|');
    return createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === hash;
  }
  const fitting = hosts.split(',').filter((pattern) => wildcard(pattern.replace(/^!/, '')).test(name));
  return fitting.length > 0 && !fitting.some((pattern) => pattern.startsWith('!'));
}

function wildcard(pattern: string): RegExp {
  const escaped = pattern.replace(/[\\^$.+()[\]{}|]/g, '\\$&');
  return new RegExp(`^${escaped.replaceAll('?', '.').replace(/\*+/g, '.*')}$`, 'i');
}
