import { join } from 'node:path';
import { onPath } from './command.ts';
import { conda } from './programs.ts';
import { defineServer, freePort } from './server.ts';

export const MINIO_KEYS = { accessKeyId: 'test-access-key', secretAccessKey: 'test-secret-key' };

/** The loopback port of a MinIO server with no buckets of its own. */
export const minio = defineServer('minio', async (site) => {
  const program = onPath('minio') ?? join(await conda('minio', ['minio-server']), 'bin/minio');
  const port = await freePort();
  site.start(program, ['server', 'data', '--address', `127.0.0.1:${port}`, '--certs-dir', 'certs', '--quiet'], {
    MINIO_ROOT_USER: MINIO_KEYS.accessKeyId,
    MINIO_ROOT_PASSWORD: MINIO_KEYS.secretAccessKey,
    MINIO_UPDATE: 'off',
    MINIO_BROWSER: 'off',
  });
  await site.until(async () => {
    const { ok, status } = await fetch(`http://127.0.0.1:${port}/minio/health/cluster`);
    if (!ok) throw new Error(`health check gave ${status}`);
  });
  return port;
});
