import { randomUUID } from 'node:crypto';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { BlobClient, ContainerClient, ContainerListBlobHierarchySegmentResponse } from '@azure/storage-blob';
import { RivetError } from '../../errors/rivet-error.ts';
import type { Log } from '../../log/log.ts';
import { type Chunks, md5Of, sizeOf } from '../chunks.ts';
import type { Bucket, ListPage, ListQuery, Part, Session } from '../cloud/bucket.ts';
import { type Send, stallLimitMs } from '../cloud/send.ts';
import type { StoredObject } from '../store.ts';
import { type AzureDestination, connect } from './connect.ts';
import { codeOf, explain } from './errors.ts';

const copyPollMs = 500;

export function openAzure(destination: AzureDestination, log: Log): Bucket {
  return new AzureContainer(connect(destination, log), destination.bucket);
}

class AzureContainer implements Bucket {
  readonly uri: string;
  readonly explain = explain;
  readonly #container: ContainerClient;

  constructor(container: ContainerClient, name: string) {
    this.uri = `az://${name}`;
    this.#container = container;
  }

  put(send: Send, key: string, chunks: Chunks, ifAbsent: boolean): Promise<boolean> {
    const options = { transactionalContentMD5: md5Of(chunks), conditions: ifAbsent ? { ifNoneMatch: '*' } : {} };
    const blob = this.#container.getBlockBlobClient(key);
    return send(
      async (attempt) => {
        await blob.upload(() => attempt.body(chunks), sizeOf(chunks), { ...options, abortSignal: attempt.signal });
        return true;
      },
      { answers: ifAbsent ? { taken: false } : {} },
    );
  }

  async begin(send: Send, key: string): Promise<Session> {
    const blob = this.#container.getBlockBlobClient(key);
    const upload = randomUUID();
    // A blob's block ids must be of one length, and no other writer's may equal ours.
    const idOf = (number: number): string => btoa(upload + String(number).padStart(5, '0'));
    const add = async ({ number, chunks }: Part): Promise<void> => {
      const transactionalContentMD5 = md5Of(chunks);
      await send((attempt) =>
        blob.stageBlock(idOf(number), () => attempt.body(chunks), sizeOf(chunks), {
          transactionalContentMD5,
          abortSignal: attempt.signal,
        }),
      );
    };
    return {
      add,
      async finish(last) {
        await add(last);
        const ids = Array.from({ length: last.number }, (_, index) => idOf(index + 1));
        await send(({ signal }) => blob.commitBlockList(ids, { abortSignal: signal }), { slow: true });
      },
      // Uncommitted blocks expire after a week; dropping them sooner could take a published blob with them.
      async abort() {},
    };
  }

  get(send: Send, key: string, range?: { start: number; end: number }): Promise<Buffer> {
    const blob = this.#container.getBlobClient(key);
    return send(
      async (attempt) => {
        const options = { abortSignal: attempt.signal, maxRetryRequests: 0 };
        const { readableStreamBody } = await blob.download(range?.start, range && range.end - range.start, options);
        return attempt.collect(readableStreamBody as Readable);
      },
      { answers: { 'past-end': Buffer.alloc(0) } },
    );
  }

  async stat(send: Send, key: string): Promise<StoredObject> {
    const blob = this.#container.getBlobClient(key);
    return objectOf(key, await send(({ signal }) => blob.getProperties({ abortSignal: signal })));
  }

  list(send: Send, { prefix, delimiter, limit, token }: ListQuery): Promise<ListPage> {
    return send(async ({ signal }) => {
      const options = { prefix, includeMetadata: true, abortSignal: signal };
      const paging = { continuationToken: token, maxPageSize: limit ?? 1000 };
      const pages = delimiter
        ? this.#container.listBlobsByHierarchy(delimiter, options).byPage(paging)
        : this.#container.listBlobsFlat(options).byPage(paging);
      const { segment, continuationToken }: ContainerListBlobHierarchySegmentResponse = (await pages.next()).value;
      // An account with a hierarchical namespace lists its folders as blobs.
      const blobs = segment.blobItems.filter(({ metadata }) => metadata?.hdi_isfolder !== 'true');
      return {
        objects: blobs.map(({ name, properties }) => objectOf(name, properties)),
        folders: (segment.blobPrefixes ?? []).map(({ name }) => name),
        token: continuationToken,
      };
    });
  }

  async copy(send: Send, from: StoredObject, to: string): Promise<void> {
    const source = this.#container.getBlobClient(from.path).url;
    const target = this.#container.getBlobClient(to);
    await send(async ({ signal }) => {
      await target.beginCopyFromURL(source, { abortSignal: signal }).catch((thrown) => {
        // An earlier try, or an earlier run, has started this copy.
        if (codeOf(thrown) !== 'PendingCopyOperation') throw thrown;
      });
    });
    const outcome = await awaitCopy(send, target);
    if (outcome === 'success') return;
    const message = `The copy to ${this.uri}/${to} did not finish (${outcome}). Run again.`;
    throw new RivetError('DEST_WRITE_FAILED', message, { transient: 'store' });
  }

  async remove(send: Send, key: string): Promise<void> {
    await send(({ signal }) => this.#container.getBlobClient(key).delete({ abortSignal: signal }));
  }
}

/** The copy's last status: `pending` if it stopped advancing. */
async function awaitCopy(send: Send, target: BlobClient): Promise<string | undefined> {
  let progress: string | undefined;
  for (let advancedAt = Date.now(); ; await sleep(copyPollMs)) {
    const { copyStatus, copyProgress } = await send(({ signal }) => target.getProperties({ abortSignal: signal }));
    if (copyProgress !== progress) [progress, advancedAt] = [copyProgress, Date.now()];
    if (copyStatus !== 'pending' || Date.now() - advancedAt > stallLimitMs()) return copyStatus;
  }
}

function objectOf(path: string, properties: { contentLength?: number; contentMD5?: Uint8Array }): StoredObject {
  const { contentLength = 0, contentMD5 } = properties;
  return { path, size: contentLength, ...(contentMD5?.length && { md5: Buffer.from(contentMD5).toString('base64') }) };
}
