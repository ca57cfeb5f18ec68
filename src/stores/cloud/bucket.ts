import type { Chunks } from '../chunks.ts';
import type { StoredObject } from '../store.ts';
import type { Failure } from './failure.ts';
import type { Send } from './send.ts';

/** What differs between object stores. Keys are whole, and every request goes through `send`. */
export interface Bucket {
  /** Such as `s3://name`. */
  readonly uri: string;
  /** Reads an error of this store's SDK. */
  explain(thrown: unknown): Failure;
  /** One request. With `ifAbsent`, false when the key is taken. */
  put(send: Send, key: string, chunks: Chunks, ifAbsent: boolean): Promise<boolean>;
  begin(send: Send, key: string): Promise<Session>;
  /** A range is never empty; one that starts past the end gives no bytes. */
  get(send: Send, key: string, range?: { start: number; end: number }): Promise<Buffer>;
  stat(send: Send, key: string): Promise<StoredObject>;
  list(send: Send, query: ListQuery): Promise<ListPage>;
  /** Inside the store, at any size. */
  copy(send: Send, from: StoredObject, to: string): Promise<void>;
  remove(send: Send, key: string): Promise<void>;
  /** Absent where unfinished uploads cannot be dropped from outside, and expire instead. */
  abortUploads?(send: Send, prefix: string, picks: (key: string) => boolean): Promise<void>;
}

export interface ListQuery {
  prefix: string;
  delimiter?: '/';
  limit?: number;
  token?: string;
}

export interface ListPage {
  objects: StoredObject[];
  /** Whole prefixes, ending in the delimiter. */
  folders: string[];
  token?: string;
}

export interface Part {
  /** From 1. */
  number: number;
  offset: number;
  /** Never empty; whole mebibytes, except in the last part. */
  chunks: Chunks;
}

/** An upload in several requests, invisible until it is finished. */
export interface Session {
  /** Called in order, without waiting for earlier parts. */
  add(part: Part): Promise<void>;
  /** Called once every other part has arrived. */
  finish(last: Part): Promise<void>;
  /** Gets its own `send`, as the upload's has been stopped. */
  abort(send: Send): Promise<void>;
}
