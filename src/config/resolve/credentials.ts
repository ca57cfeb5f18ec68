import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Place, writtenKeys } from '../place.ts';
import type { WrittenDestination } from '../schema/destination.ts';
import type { AzureCredentials, GcsCredentials, S3Credentials } from '../settings.ts';

export function s3Credentials(written: WrittenDestination, place: Place): S3Credentials {
  const { access_key_env: accessKeyEnv, secret_key_env: secretKeyEnv, session_token_env: sessionTokenEnv } = written;
  checkOneForm(written, ['access_key_env', 'aws_profile', 'allow_anonymous'], place);
  if (accessKeyEnv && secretKeyEnv) return { kind: 'keys', accessKeyEnv, secretKeyEnv, sessionTokenEnv };
  const [half] = writtenKeys(written, ['access_key_env', 'secret_key_env', 'session_token_env']);
  if (half) {
    throw place.at(half).error('CONFIG_DESTINATION_AUTH_INVALID', 'Set both `access_key_env` and `secret_key_env`.');
  }
  if (written.aws_profile) return { kind: 'profile', name: written.aws_profile };
  return { kind: written.allow_anonymous ? 'anonymous' : 'default' };
}

export function gcsCredentials(written: WrittenDestination, place: Place, directory: string): GcsCredentials {
  checkOneForm(written, ['credentials_file', 'allow_anonymous'], place);
  if (!written.credentials_file) return { kind: written.allow_anonymous ? 'anonymous' : 'default' };
  const path = resolve(directory, written.credentials_file);
  if (existsSync(path)) return { kind: 'file', path };
  // The value is not shown: it may be the key itself, substituted in place of its path.
  const message = "There is no such file. Give the key file's path, either absolute or from the config's directory.";
  throw place.at('credentials_file').error('CONFIG_SECRET_UNSET', message);
}

export function azureCredentials(written: WrittenDestination, place: Place): AzureCredentials {
  checkOneForm(written, ['account_key_env', 'sas_token_env', 'allow_anonymous'], place);
  const { account_name: account, account_key_env: key, sas_token_env: token } = written;
  if (written.allow_anonymous && (account || written.endpoint)) return { kind: 'anonymous' };
  if (account && key) return { kind: 'key', variable: key };
  if (account && token) return { kind: 'sas', variable: token };
  const message =
    '`type: azure` needs `account_name`, and one of `account_key_env`, `sas_token_env` and `allow_anonymous`.';
  throw place.error('CONFIG_DESTINATION_AUTH_INVALID', message);
}

function checkOneForm(written: WrittenDestination, forms: (keyof WrittenDestination)[], place: Place): void {
  const [first, second] = writtenKeys(written, forms);
  if (second)
    throw place.at(second).error('CONFIG_DESTINATION_AUTH_INVALID', `This cannot go with \`${first}\`. Keep one.`);
}
