import { join } from 'node:path';
import { onPath } from './command.ts';
import { defineServer } from './server.ts';
import { Unavailable } from './unavailable.ts';

export interface Certificates {
  /** PEM file of the authority that signed `certFile`. */
  readonly caFile: string;
  /** An authority that signed nothing. */
  readonly otherCaFile: string;
  /** Valid for the name `localhost` only, so dialling 127.0.0.1 tells `verify-ca` from `verify-full`. */
  readonly certFile: string;
  readonly keyFile: string;
}

/** One test authority and server certificate for the run, readable by every server. */
export const certificates = defineServer<Certificates>('certificates', async (site) => {
  const openssl = onPath('openssl');
  if (!openssl) throw new Unavailable('openssl is not on PATH');
  const issue = async (name: string, ...extra: string[]): Promise<string> => {
    const key = ['-newkey', 'rsa:2048', '-nodes', '-keyout', `${name}.key`];
    await site.run(openssl, ['req', '-x509', ...key, '-subj', `/CN=${name}`, '-out', `${name}.crt`, ...extra]);
    return join(site.folder, `${name}.crt`);
  };
  const [caFile, otherCaFile] = await Promise.all([issue('test-ca'), issue('other-ca')]);
  const leaf = ['-addext', 'subjectAltName=DNS:localhost', '-addext', 'basicConstraints=CA:FALSE'];
  const certFile = await issue('localhost', '-CA', caFile, '-CAkey', 'test-ca.key', ...leaf);
  return { caFile, otherCaFile, certFile, keyFile: join(site.folder, 'localhost.key') };
});
