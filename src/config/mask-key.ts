import { createHmac, createSecretKey, type KeyObject } from 'node:crypto';
import { rememberSecret } from '../errors/redact.ts';
import { RivetError } from '../errors/rivet-error.ts';
import type { ColumnPolicy } from './settings.ts';

const fewestBytes = 32;

/** The key of `mask: hash`: the variable's text, as UTF-8. */
export function maskKey({ keyVariable = '' }: ColumnPolicy): KeyObject {
  const key = process.env[keyVariable];
  const remedy = 'Set it to a random key, such as the output of `openssl rand -hex 32`, and keep that key.';
  // The name is not shown: it may be the key itself, written in its place.
  if (!key)
    throw new RivetError('CONFIG_SECRET_UNSET', `The variable that \`mask_key_env\` names is not set. ${remedy}`);
  rememberSecret(key);
  if (Buffer.byteLength(key) >= fewestBytes) return createSecretKey(key, 'utf8');
  const cause = `The key in ${keyVariable} has fewer than ${fewestBytes} bytes, so its hashes could be guessed.`;
  throw new RivetError('CONFIG_MASK_KEY_WEAK', `${cause} ${remedy}`);
}

/** Equal for two exports that mask alike. It is stored with progress, and holds only a one-way digest of the key. */
export function masksText(policy: ColumnPolicy | undefined): string | undefined {
  if (!policy?.mask.length) return undefined;
  const masks = policy.mask.map(([column, how]) => `${column}: ${how}`).sort();
  if (policy.keyVariable === undefined) return `{${masks.join(', ')}}`;
  // No canonical text holds the byte 0xff, so this is the hash of no value.
  const digest = createHmac('sha256', maskKey(policy)).update(Uint8Array.of(0xff)).digest('hex');
  return `{${masks.join(', ')}} under the key with digest ${digest.slice(0, 12)}`;
}
