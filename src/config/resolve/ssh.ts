import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { Place } from '../place.ts';
import type { WrittenSsh } from '../schema/source.ts';
import type { SshSettings } from '../settings.ts';
import { resolveHost } from './host.ts';

export function resolveSsh(ssh: WrittenSsh, place: Place, directory: string): SshSettings {
  if (ssh.host.startsWith('/')) throw place.at('host').error('CONFIG_SSH_INVALID', 'Give a host name or address.');
  return {
    host: resolveHost(ssh.host, place.at('host')),
    port: ssh.port,
    user: ssh.user,
    login: resolveLogin(ssh, place, directory),
    trust: resolveTrust(ssh, place, directory),
  };
}

function resolveLogin(ssh: WrittenSsh, place: Place, directory: string): SshSettings['login'] {
  const { key_file, passphrase_env, agent = false } = ssh;
  if (agent === (key_file !== undefined)) {
    throw place.error('CONFIG_SSH_INVALID', 'Give exactly one of `key_file` and `agent: true`.');
  }
  if (key_file !== undefined) return { kind: 'key', path: pathOf(key_file, directory), passphraseEnv: passphrase_env };
  place.warnUnused(ssh, ['passphrase_env'], 'with an agent');
  return { kind: 'agent' };
}

function resolveTrust({ fingerprint, known_hosts }: WrittenSsh, place: Place, directory: string): SshSettings['trust'] {
  if (fingerprint === undefined) return { knownHosts: pathOf(known_hosts ?? '~/.ssh/known_hosts', directory) };
  if (known_hosts !== undefined) {
    throw place.at('fingerprint').error('CONFIG_SSH_INVALID', 'This cannot go with `known_hosts`. Keep one.');
  }
  if (/^SHA256:[A-Za-z\d+/]{43}=?$/.test(fingerprint)) return { fingerprint: fingerprint.replace(/=$/, '') };
  const message = 'Write it as `ssh-keygen -l` prints it: SHA256: and 43 more characters.';
  throw place.at('fingerprint').error('CONFIG_SSH_INVALID', message);
}

function pathOf(written: string, directory: string): string {
  return written.startsWith('~/') ? resolve(homedir(), written.slice(2)) : resolve(directory, written);
}
