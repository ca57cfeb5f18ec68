import * as z from 'zod/mini';
import { block, defaulted, flag, integer, name, optional, required, text } from './values.ts';

export const destinationSchema = block({
  type: required(z.enum(['local', 's3', 'gcs', 'azure', 'stdout']), 'The kind of store.'),
  path: optional(name, '`local`: the directory, created if absent. Takes placeholders.'),
  layout: defaulted(
    z.enum(['flat', 'lake']),
    'flat',
    '`flat` puts parts beside the manifests; `lake` puts them alone under `data/`, for readers of whole directories.',
  ),
  bucket: optional(name, '`s3`, `gcs`, `azure`: the bucket or container.'),
  prefix: optional(text, '`s3`, `gcs`, `azure`: the folder in the bucket. Takes placeholders.'),
  endpoint: optional(name, "`s3`, `gcs`, `azure`: the service's URL. `http://` is allowed on loopback only."),
  allow_anonymous: optional(flag, '`s3`, `gcs`, `azure`: sends no credentials.'),
  oneshot_budget_mb: optional(
    integer(0),
    '`s3`, `gcs`, `azure`: memory for single-request uploads; larger parts stream. 16 unless set; 64 on `azure`.',
  ),
  region: optional(name, '`s3`: the region.'),
  access_key_env: optional(name, '`s3`: the variable that holds the access key id.'),
  secret_key_env: optional(name, '`s3`: the variable that holds the secret key.'),
  session_token_env: optional(name, '`s3`: the variable that holds the session token.'),
  aws_profile: optional(name, '`s3`: a profile of the shared AWS files.'),
  credentials_file: optional(name, "`gcs`: a service account's key file."),
  account_name: optional(name, '`azure`: the storage account.'),
  account_key_env: optional(name, '`azure`: the variable that holds the account key.'),
  sas_token_env: optional(name, '`azure`: the variable that holds a SAS token.'),
});

export type WrittenDestination = z.output<typeof destinationSchema>;
