import { writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Readable } from 'node:stream';
import { CreateBucketCommand, GetObjectCommand, ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3';
import { MINIO_KEYS, minio } from '../../tests/stand/minio.ts';
import type { Contender, Scenario } from '../comparison.ts';
import { configure, rivet, rivetRun } from '../contenders.ts';
import { postgresFixtures } from '../fixtures/postgres.ts';
import { rowsOf, TABLES } from '../fixtures/tables.ts';
import { parquetUnder } from '../measure.ts';

const Bucket = 'bench';
const region = 'us-east-1';
const env = { ACCESS_KEY: MINIO_KEYS.accessKeyId, SECRET_KEY: MINIO_KEYS.secretAccessKey };

export const scenario: Scenario = async (scale) => {
  const { source } = await postgresFixtures(scale);
  const endpoint = `http://127.0.0.1:${await minio()}`;
  const s3 = new S3Client({ endpoint, region, forcePathStyle: true, credentials: MINIO_KEYS });
  await s3.send(new CreateBucketCommand({ Bucket }));
  const bucket = {
    type: 's3',
    bucket: Bucket,
    endpoint,
    region,
    access_key_env: 'ACCESS_KEY',
    secret_key_env: 'SECRET_KEY',
  };
  return TABLES.map((table) => {
    const rows = rowsOf(table, scale);
    const local = rivet('local disk', rows, source, { table });
    const remote: Contender = {
      name: 'MinIO',
      rows,
      async prepare(folder) {
        const destination = { ...bucket, prefix: basename(folder) };
        return { ...rivetRun(configure(folder, source, { table, destination })), env };
      },
      output: (folder) => download(s3, folder).then(() => parquetUnder(folder)),
    };
    return {
      title: `MinIO against local disk, ${table}`,
      contenders: [remote, local],
      repeats: 3,
      targets: (of) => [
        { what: 'time against local disk', value: of(remote).wall / of(local).wall, atMost: 1.3 },
        { what: 'peak MB', value: of(remote).peakMb, atMost: 200 },
      ],
    };
  });
};

/** Fetches the prefix that is named after `folder` into it. */
async function download(s3: S3Client, folder: string): Promise<void> {
  const { Contents = [] } = await s3.send(new ListObjectsV2Command({ Bucket, Prefix: `${basename(folder)}/` }));
  for (const { Key = '' } of Contents) {
    const { Body } = await s3.send(new GetObjectCommand({ Bucket, Key }));
    await writeFile(join(folder, basename(Key)), Body as Readable);
  }
}
