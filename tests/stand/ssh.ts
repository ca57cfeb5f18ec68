import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { conda, debian } from './programs.ts';
import { accepts, createSite, defineServer, freePort, type Site } from './server.ts';

export interface SshServer {
  readonly port: number;
  readonly user: string;
  /** Private keys. `stranger` may not log in, `locked` needs `PASSPHRASE`, and `confined` may forward nothing. */
  readonly keys: Readonly<Record<'plain' | 'locked' | 'confined' | 'stranger', string>>;
  /** Each as `type base64`. */
  readonly hostKeys: Readonly<Record<'ed25519' | 'rsa', string>>;
  /** Of the Ed25519 host key, by `ssh-keygen -l`. */
  readonly fingerprint: string;
}

export const PASSPHRASE = 'open-sesame-4711';
const USER = 'tunnel';

/** OpenSSH's sshd, which reads no file but those made here and runs no command. */
export const sshd = defineServer<SshServer>('sshd', async (site) => {
  const [bin, port] = await Promise.all([sshPrograms(), freePort()]);
  const keygen = async (name: string, ...options: string[]): Promise<string> => {
    const path = join(site.folder, name);
    await site.run(join(bin, 'ssh-keygen'), ['-q', '-t', 'ed25519', '-N', '', '-f', path, ...options]);
    return path;
  };
  const [ed25519, rsa, plain, locked, confined, stranger] = await Promise.all([
    keygen('host-ed25519'),
    keygen('host-rsa', '-t', 'rsa', '-b', '2048'),
    keygen('plain'),
    keygen('locked', '-N', PASSPHRASE, '-a', '1'),
    keygen('confined'),
    keygen('stranger'),
  ]);
  const authorized = [publicKey(plain), publicKey(locked), `restrict ${publicKey(confined)}`];
  const config = [
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${ed25519}`,
    `HostKey ${rsa}`,
    `AuthorizedKeysFile ${site.write('authorized_keys', authorized.join('\n'))}`,
    'AuthenticationMethods publickey',
    'PidFile none',
    'StrictModes no',
    'MaxSessions 0',
    'MaxStartups 100',
    'PerSourcePenalties no',
  ];
  site.start(
    join(bin, 'sshd'),
    ['-D', '-e', '-f', site.write('sshd_config', config.join('\n'))],
    await ownAccounts(site),
  );
  await site.until(() => accepts(port));
  const [, fingerprint = ''] = (await site.run(join(bin, 'ssh-keygen'), ['-l', '-f', ed25519])).split(' ');
  return {
    port,
    user: USER,
    keys: { plain, locked, confined, stranger },
    hostKeys: { ed25519: publicKey(ed25519), rsa: publicKey(rsa) },
    fingerprint,
  };
});

/** Shows sshd a user list of its own, so that no account of the machine, nor its home, takes part. */
async function ownAccounts(site: Site): Promise<Record<string, string>> {
  const { env } = await debian('nss-wrapper', ['libnss-wrapper']);
  const { uid, gid } = statSync(site.folder);
  return {
    ...env,
    LD_PRELOAD: 'libnss_wrapper.so',
    NSS_WRAPPER_PASSWD: site.write('passwd', `${USER}:x:${uid}:${gid}::${site.folder}:/bin/false\n`),
    NSS_WRAPPER_GROUP: site.write('group', `${USER}:x:${gid}:\n`),
  };
}

/** Starts an agent that holds the key, and returns its socket. */
export async function sshAgent(keyFile: string): Promise<string> {
  const site = createSite('ssh-agent');
  const [bin, socket] = [await sshPrograms(), join(site.folder, 'agent')];
  site.start(join(bin, 'ssh-agent'), ['-D', '-a', socket]);
  await site.until(() => site.run(join(bin, 'ssh-add'), [keyFile], { SSH_AUTH_SOCK: socket }));
  return socket;
}

export function publicKey(keyFile: string): string {
  return readFileSync(`${keyFile}.pub`, 'utf8').split(' ').slice(0, 2).join(' ');
}

export async function sshPrograms(): Promise<string> {
  return join(await conda('openssh', ['openssh']), 'bin');
}
