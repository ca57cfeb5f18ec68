import { randomUUID } from 'node:crypto';
import type { Readable } from 'node:stream';
import type { FileMetadata, Bucket as SdkBucket } from '@google-cloud/storage';
import { type Chunks, md5Of, sizeOf } from '../chunks.ts';
import type { Bucket, ListPage, ListQuery, Session } from '../cloud/bucket.ts';
import type { Send } from '../cloud/send.ts';
import type { StoredObject } from '../store.ts';
import { connect, type GcsDestination } from './connect.ts';
import { explain, hashedUploadFailed, signInFailed } from './errors.ts';
import { Resumable, streamed } from './resumable.ts';

export function openGcs(destination: GcsDestination): Bucket {
  return new GcsBucket(connect(destination).bucket(destination.bucket));
}

/**
 * File contents travel by the SDK's authenticated transport, not by its streams: those cannot be aborted, a failed
 * download closes every other connection, and an upload in parts does not notice that GCS kept less than it was sent.
 */
class GcsBucket implements Bucket {
  readonly uri: string;
  readonly explain = explain;
  readonly #bucket: SdkBucket;

  constructor(bucket: SdkBucket) {
    this.uri = `gs://${bucket.name}`;
    this.#bucket = bucket;
  }

  put(send: Send, key: string, chunks: Chunks, ifAbsent: boolean): Promise<boolean> {
    const { authClient, apiEndpoint } = this.#bucket.storage;
    const boundary = randomUUID();
    const body = withMetadata({ name: key, md5Hash: md5Of(chunks).toString('base64') }, chunks, boundary);
    return this.#signedIn(send)(
      async (attempt) => {
        await authClient
          .request({
            method: 'POST',
            url: `${apiEndpoint}/upload/storage/v1/b/${this.#bucket.name}/o`,
            params: { uploadType: 'multipart', ...(ifAbsent && { ifGenerationMatch: 0 }) },
            headers: { 'Content-Type': `multipart/related; boundary=${boundary}`, 'Content-Length': sizeOf(body) },
            ...streamed(attempt, body),
          })
          .catch(hashedUploadFailed);
        return true;
      },
      { answers: ifAbsent ? { taken: false } : {} },
    );
  }

  async begin(send: Send, key: string): Promise<Session> {
    const [url] = await this.#signedIn(send)(() => this.#bucket.file(key).createResumableUpload());
    return new Resumable(this.#bucket.storage.authClient, this.#signedIn(send), url);
  }

  get(send: Send, key: string, range?: { start: number; end: number }): Promise<Buffer> {
    const { authClient, apiEndpoint } = this.#bucket.storage;
    return this.#signedIn(send)(
      async (attempt) => {
        const { data } = await authClient.request<Readable>({
          url: `${apiEndpoint}/storage/v1/b/${this.#bucket.name}/o/${encodeURIComponent(key)}?alt=media`,
          headers: { 'Cache-Control': 'no-store', ...(range && { Range: `bytes=${range.start}-${range.end - 1}` }) },
          responseType: 'stream',
          signal: attempt.signal,
        });
        return attempt.collect(data);
      },
      { answers: { 'past-end': Buffer.alloc(0) } },
    );
  }

  async stat(send: Send, key: string): Promise<StoredObject> {
    const [metadata] = await this.#signedIn(send)(() => this.#bucket.file(key).getMetadata());
    return objectOf(metadata);
  }

  async list(send: Send, { prefix, delimiter, limit, token }: ListQuery): Promise<ListPage> {
    const query = {
      prefix,
      maxResults: limit ?? 1000,
      ...(delimiter && { delimiter }),
      ...(token && { pageToken: token }),
    };
    const [, , response] = await this.#signedIn(send)(() => this.#bucket.getFiles({ ...query, autoPaginate: false }));
    const { items = [], prefixes = [], nextPageToken } = response as ListResponse;
    return { objects: items.map(objectOf), folders: prefixes, token: nextPageToken };
  }

  /** The SDK repeats the rewrite until it is done. */
  async copy(send: Send, from: StoredObject, to: string): Promise<void> {
    await this.#signedIn(send)(() => this.#bucket.file(from.path).copy(this.#bucket.file(to)), { slow: true });
  }

  async remove(send: Send, key: string): Promise<void> {
    await this.#signedIn(send)(() => this.#bucket.file(key).delete());
  }

  /** Signs in first, as the SDK would go on anonymously where it finds no credentials. */
  #signedIn(send: Send): Send {
    return (request, options) =>
      send(async (attempt) => {
        await this.#bucket.storage.authClient.getAccessToken().catch(signInFailed);
        return request(attempt);
      }, options);
  }
}

interface ListResponse {
  items?: FileMetadata[];
  prefixes?: string[];
  nextPageToken?: string;
}

function objectOf({ name = '', size, md5Hash }: FileMetadata): StoredObject {
  return { path: name, size: Number(size), ...(md5Hash && { md5: md5Hash }) };
}

function withMetadata(metadata: FileMetadata, content: Chunks, boundary: string): Chunks {
  const section = (type: string): string => `--${boundary}\r\nContent-Type: ${type}\r\n\r\n`;
  const head = `${section('application/json; charset=UTF-8')}${JSON.stringify(metadata)}\r\n`;
  return [Buffer.from(head + section('application/octet-stream')), ...content, Buffer.from(`\r\n--${boundary}--`)];
}
