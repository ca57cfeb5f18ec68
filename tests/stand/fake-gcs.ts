import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type OutgoingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

interface Call {
  readonly method: string;
  readonly query: URLSearchParams;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
}
type Reply = [status: number, body?: object | Buffer, headers?: OutgoingHttpHeaders];

interface UploadSession {
  readonly name: string;
  kept: Buffer;
  outcome?: Reply;
}

export interface FakeBucket {
  readonly objects: Map<string, Buffer>;
  readonly sessions: Map<string, UploadSession>;
  /** Open to callers who have not signed in. */
  isPublic: boolean;
  /** GCS may keep only the start of a chunk; here at most this many bytes. */
  keepsPerChunk: number;
}

const QUANTUM = 256 * 1024;
const PAGE_SIZE = 1000;
const REWRITE_STEP = 1024 * 1024;
const SUBJECT = 'dummy-subject-token';
const ACCESS_TOKEN = 'dummy-access-token';

const refusal = (code: number, reason: string, message: string): Reply => [
  code,
  { error: { code, message, errors: [{ domain: 'global', reason, message }] } },
];
const md5 = (bytes: Buffer): string => createHash('md5').update(bytes).digest('base64');
const resource = (name: string, bytes: Buffer) => ({
  kind: 'storage#object',
  name,
  size: `${bytes.length}`,
  md5Hash: md5(bytes),
});

/** The part of Cloud Storage's JSON API that rivet uses, after Google's documentation, and a token service. */
export class FakeGcs {
  readonly buckets = new Map<string, FakeBucket>();
  readonly #server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const url = new URL(request.url ?? '', this.endpoint);
    const call = { method: request.method ?? '', query: url.searchParams, headers: request.headers, body };
    const [status, content = Buffer.alloc(0), headers] = this.#answer(url.pathname, call);
    const bytes = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
    const type = Buffer.isBuffer(content) ? 'application/octet-stream' : 'application/json; charset=UTF-8';
    response.writeHead(status, { 'content-type': type, 'content-length': bytes.length, ...headers }).end(bytes);
  });

  static async start(): Promise<FakeGcs> {
    const fake = new FakeGcs();
    await once(fake.#server.listen(0, '127.0.0.1').unref(), 'listening');
    return fake;
  }

  get endpoint(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  createBucket(name: string): FakeBucket {
    const bucket = { objects: new Map(), sessions: new Map(), isPublic: false, keepsPerChunk: Infinity };
    this.buckets.set(name, bucket);
    return bucket;
  }

  /** A credentials file for workload identity federation, the one kind that names its own token service. */
  credentials(subjectFile: string): { json: string; subject: string } {
    const json = JSON.stringify({
      type: 'external_account',
      audience: 'rivet-tests',
      subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
      token_url: `${this.endpoint}/token`,
      credential_source: { file: subjectFile },
    });
    return { json, subject: SUBJECT };
  }

  #answer(path: string, call: Call): Reply {
    if (path === '/token') {
      return new URLSearchParams(call.body.toString()).get('subject_token') === SUBJECT
        ? [200, { access_token: ACCESS_TOKEN, token_type: 'Bearer', expires_in: 3600 }]
        : [400, { error: 'invalid_grant', error_description: 'The subject token is invalid.' }];
    }
    const route = /^(\/upload)?\/storage\/v1\/b\/([^/]+)\/o(?:\/([^/]+)(?:\/rewriteTo\/b\/\2\/o\/([^/]+))?)?$/.exec(
      path,
    );
    if (!route) return refusal(400, 'invalid', `No such route: ${path}`);
    const [, isUpload, bucketName = '', name, target] = route.map((part) => part && decodeURIComponent(part));
    const bucket = this.buckets.get(bucketName);
    if (!bucket) return refusal(404, 'notFound', 'The specified bucket does not exist.');
    if (call.query.has('upload_id')) return resume(bucket, call);
    if (!bucket.isPublic && call.headers.authorization !== `Bearer ${ACCESS_TOKEN}`) {
      return refusal(401, 'required', 'Login Required');
    }
    if (isUpload)
      return call.query.get('uploadType') === 'resumable' ? begin(bucket, path, call) : insert(bucket, call);
    if (name === undefined) return list(bucket, call.query);
    const bytes = bucket.objects.get(name);
    if (!bytes) return refusal(404, 'notFound', `No such object: ${bucketName}/${name}`);
    if (target !== undefined) return rewrite(bucket, target, bytes, call.query);
    if (call.method !== 'DELETE')
      return call.query.get('alt') === 'media' ? media(bytes, call) : [200, resource(name, bytes)];
    bucket.objects.delete(name);
    return [204];
  }
}

function publish(bucket: FakeBucket, name: string, bytes: Buffer, md5Hash: string | undefined): Reply {
  if (md5Hash && md5Hash !== md5(bytes)) return refusal(400, 'invalid', "Provided MD5 hash doesn't match.");
  bucket.objects.set(name, bytes);
  return [200, resource(name, bytes)];
}

function insert(bucket: FakeBucket, { headers, body, query }: Call): Reply {
  const boundary = /^multipart\/related; boundary=(.+)$/.exec(headers['content-type'] ?? '')?.[1];
  const sections = `\r\n${body.toString('latin1')}`.split(`\r\n--${boundary}`);
  const [metadata, content] = sections
    .slice(1, 3)
    .map((text) => Buffer.from(text.slice(text.indexOf('\r\n\r\n') + 4), 'latin1'));
  if (!metadata || !content || !sections[3]?.startsWith('--'))
    return refusal(400, 'invalid', 'Malformed multipart body.');
  const { name, md5Hash } = JSON.parse(metadata.toString());
  if (query.get('ifGenerationMatch') === '0' && bucket.objects.has(name)) {
    return refusal(412, 'conditionNotMet', 'At least one of the pre-conditions you specified did not hold.');
  }
  return publish(bucket, name, content, md5Hash);
}

function begin(bucket: FakeBucket, path: string, { query, headers }: Call): Reply {
  const id = randomUUID();
  bucket.sessions.set(id, { name: query.get('name') ?? '', kept: Buffer.alloc(0) });
  return [200, undefined, { location: `http://${headers.host}${path}?uploadType=resumable&upload_id=${id}` }];
}

function resume(bucket: FakeBucket, { method, query, headers, body }: Call): Reply {
  const id = query.get('upload_id') ?? '';
  const session = bucket.sessions.get(id);
  if (!session) return refusal(404, 'notFound', 'No such upload.');
  if (session.outcome) return session.outcome;
  if (method === 'DELETE') {
    bucket.sessions.delete(id);
    return [499];
  }
  const range = /^bytes (?:\*|(\d+)-(\d+))\/(?:\*|(\d+))$/.exec(headers['content-range'] ?? '');
  if (!range) return refusal(400, 'invalid', 'Malformed Content-Range.');
  const [first, last, total] = [Number(range[1] ?? 0), Number(range[2] ?? -1), Number(range[3])];
  if (last - first + 1 !== body.length) return refusal(400, 'invalid', 'Content-Range does not match the body.');
  if (first > session.kept.length) return refusal(503, 'backendError', 'The offset exceeds the uploaded size.');
  if (last + 1 !== total && body.length % QUANTUM !== 0) return refusal(400, 'invalid', 'Not a multiple of 256 KiB.');
  const fresh = body.subarray(session.kept.length - first);
  session.kept = Buffer.concat([session.kept, fresh.subarray(0, Math.min(fresh.length, bucket.keepsPerChunk))]);
  if (session.kept.length !== total) {
    return [308, undefined, session.kept.length > 0 ? { range: `bytes=0-${session.kept.length - 1}` } : {}];
  }
  session.outcome = publish(bucket, session.name, session.kept, /md5=([^,]+)/.exec(`${headers['x-goog-hash']}`)?.[1]);
  return session.outcome;
}

function list(bucket: FakeBucket, query: URLSearchParams): Reply {
  const prefix = query.get('prefix') ?? '';
  const delimiter = query.get('delimiter');
  const after = Buffer.from(query.get('pageToken') ?? '', 'base64').toString();
  const folderOf = (name: string) => name.slice(0, delimiter ? name.indexOf(delimiter, prefix.length) + 1 : 0);
  const matching = [...bucket.objects.keys()].filter((name) => name.startsWith(prefix));
  const entries = [...new Set(matching.map((name) => folderOf(name) || name))].sort().filter((name) => name > after);
  const page = entries.slice(0, Math.min(Number(query.get('maxResults') ?? PAGE_SIZE), PAGE_SIZE));
  const prefixes = page.filter(folderOf);
  const items = page
    .filter((name) => !folderOf(name))
    .map((name) => resource(name, bucket.objects.get(name) as Buffer));
  return [
    200,
    {
      kind: 'storage#objects',
      ...(items.length > 0 && { items }),
      ...(prefixes.length > 0 && { prefixes }),
      ...(entries.length > page.length && { nextPageToken: Buffer.from(page.at(-1) ?? '').toString('base64') }),
    },
  ];
}

function media(bytes: Buffer, { headers }: Call): Reply {
  const range = /^bytes=(\d+)-(\d+)$/.exec(headers.range ?? '');
  if (!range) return [200, bytes];
  const [first, last] = [Number(range[1]), Math.min(Number(range[2]), bytes.length - 1)];
  if (first >= bytes.length) return refusal(416, 'requestedRangeNotSatisfiable', 'The range cannot be satisfied.');
  return [206, bytes.subarray(first, last + 1), { 'content-range': `bytes ${first}-${last}/${bytes.length}` }];
}

function rewrite(bucket: FakeBucket, target: string, bytes: Buffer, query: URLSearchParams): Reply {
  const copied = Math.min(Number(query.get('rewriteToken') ?? 0) + REWRITE_STEP, bytes.length);
  const progress = { kind: 'storage#rewriteResponse', totalBytesRewritten: `${copied}`, objectSize: `${bytes.length}` };
  if (copied < bytes.length) return [200, { ...progress, done: false, rewriteToken: `${copied}` }];
  bucket.objects.set(target, bytes);
  return [200, { ...progress, done: true, resource: resource(target, bytes) }];
}

let shared: Promise<FakeGcs> | undefined;

/** The fake of this test file. It lives in the test's own process, so wait for the CLI asynchronously. */
export function fakeGcs(): Promise<FakeGcs> {
  shared ??= FakeGcs.start();
  return shared;
}
