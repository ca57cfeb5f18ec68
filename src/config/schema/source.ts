import * as z from 'zod/mini';
import { engineNames } from '../engines.ts';
import { tuningSchema } from './tuning.ts';
import { block, defaulted, flag, integer, name, optional, required, text } from './values.ts';

const tls = block({
  mode: optional(
    z.enum(['disable', 'require', 'verify-ca', 'verify-full']),
    '`require` only encrypts; `verify-ca` checks the chain; `verify-full`, the default, checks the host name too.',
  ),
  ca_file: optional(name, "A PEM file of the authorities to trust, in place of Node's own."),
  server_name: optional(name, "The DNS name to ask for and to expect in the certificate, if it is not the host's."),
  accept_invalid_certs: optional(flag, 'The same as `mode: require`.'),
  accept_invalid_hostnames: optional(flag, 'The same as `mode: verify-ca`.'),
});

export const sshSchema = block({
  host: required(name, "The bastion's name or IP address."),
  port: defaulted(integer(1, 65535), 22, 'Its SSH port.'),
  user: required(name, 'The login there.'),
  key_file: optional(name, 'The private key.'),
  passphrase_env: optional(name, "The environment variable that holds the key's passphrase."),
  agent: optional(flag, 'In place of `key_file`: uses the agent at SSH_AUTH_SOCK.'),
  known_hosts: optional(name, "The file that lists the bastion's host key. By default `~/.ssh/known_hosts`."),
  fingerprint: optional(name, 'In place of `known_hosts`: the host key as `SHA256:…`.'),
});

export const mongoSchema = block({
  json: defaulted(z.enum(['relaxed', 'canonical']), 'relaxed', 'The form of extended JSON in the `document` column.'),
  read_concern: defaulted(z.enum(['server', 'snapshot']), 'server', '`snapshot` needs a replica set of 5.0 or later.'),
  no_cursor_timeout: defaulted(flag, true, 'Keeps the server from closing an idle cursor.'),
  page_size: optional(integer(1), 'Reads in pages of this many documents, ordered by `_id`.'),
  resume: optional(flag, 'Continues past the last exported `_id`. Needs `page_size`.'),
});

export const sourceSchema = block({
  type: required(z.enum(engineNames), 'The database engine. MariaDB is `mysql`.'),
  id: optional(name, 'A name for this database. Progress then belongs to it, and survives a new address.'),
  url: optional(name, 'The connection URL.'),
  url_env: optional(name, 'The environment variable that holds the URL.'),
  url_file: optional(name, 'The file that holds the URL.'),
  host: optional(name, 'In place of a URL: the host name, IP address or socket path.'),
  port: optional(integer(1, 65535), "With `host`: the port, if it is not the engine's usual one."),
  user: optional(name, 'With `host`: the login.'),
  database: optional(name, 'With `host`: the database.'),
  password: optional(text, 'With `host`: the password. Prefer `password_env`.'),
  password_env: optional(name, 'With `host`: the environment variable that holds the password.'),
  password_command: optional(
    z.array(text).check(z.minLength(1)),
    'A program and its arguments. It runs for each new connection, with no shell, and prints the password.',
  ),
  password_command_timeout_s: optional(integer(1, 3600), 'How long that program may take. By default 30.'),
  environment: optional(
    z.enum(['local', 'replica', 'production']),
    'Chooses the default tuning profile: `fast` for `local`, else `balanced`.',
  ),
  tls: optional(tls, 'Transport security. Without this block, only this machine is dialled.'),
  ssh: optional(sshSchema, 'A bastion through which the database is reached.'),
  mongo: optional(mongoSchema, 'Settings for MongoDB.'),
  tuning: optional(tuningSchema, 'How hard every export presses the source.'),
});

export type WrittenSsh = z.output<typeof sshSchema>;
export type WrittenSource = z.output<typeof sourceSchema>;
