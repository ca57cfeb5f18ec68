import ssh2, { type ConnectConfig } from 'ssh2';
import type { SshSettings } from '../../config/settings.ts';
import { readTextFile } from '../../config/text-file.ts';
import { readSecret, readVariable } from '../../config/variables.ts';
import { RivetError } from '../../errors/rivet-error.ts';

/** Reads the key afresh, and refuses one that cannot log in before anything is dialled. */
export function sshLogin({ user: username, login }: SshSettings): ConnectConfig {
  if (login.kind === 'agent') return { username, agent: readVariable('SSH_AUTH_SOCK') };
  const { path, passphraseEnv } = login;
  const privateKey = readTextFile(path, 'the ssh.key_file', 'CONFIG_FILE_UNREADABLE');
  const passphrase = passphraseEnv === undefined ? undefined : readSecret(passphraseEnv);
  const key = ssh2.utils.parseKey(privateKey, passphrase);
  if (!(key instanceof Error) && key.isPrivateKey()) return { username, privateKey, passphrase };
  throw new RivetError(
    'CONFIG_SSH_INVALID',
    `The ssh.key_file ${path} cannot be used: ${key instanceof Error ? key.message : 'it is a public key'}. ` +
      'Name a private key as ssh-keygen writes it, with `passphrase_env` if it is encrypted.',
  );
}
