import { randomBytes } from 'node:crypto';
import { type FileHandle, open, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { type Chunks, writeFully } from '../chunks.ts';
import type { Upload } from '../store.ts';
import { onDisk } from './errors.ts';
import { makeFolder, syncFolder } from './folders.ts';

/** Each writer stages under its own name, so two that write the same file never touch each other's bytes. */
export function stagingPath(target: string): string {
  return join(dirname(target), `.${basename(target)}.${randomBytes(8).toString('hex')}.tmp`);
}

/** The name that a staged file is to get; `undefined` for any other file. */
export function stagedAs(name: string): string | undefined {
  return /^\.(.+)\.[0-9a-f]{16}\.tmp$/s.exec(name)?.[1];
}

/** Bytes go to the disk in the background as they are written, so that publishing has little left to wait for. */
const bytesPerFlush = 2 << 20;

/** A hidden file beside its target. A step that fails removes it. */
export class StagedFile implements Upload {
  readonly #target: string;
  readonly #staged: string;
  #handle: Promise<FileHandle> | undefined;
  #unflushed = 0;
  /** Set while a flush runs, and for good once one has failed: the kernel reports a lost write only once. */
  #flushing: Promise<void> | undefined;

  constructor(target: string) {
    this.#target = target;
    this.#staged = stagingPath(target);
  }

  write(chunks: Chunks): Promise<void> {
    return this.#step(async (handle) => {
      await writeFully(chunks, async (rest) => (await handle.writev(rest)).bytesWritten);
      for (const chunk of chunks) this.#unflushed += chunk.length;
      if (this.#flushing || this.#unflushed < bytesPerFlush) return;
      this.#unflushed = 0;
      this.#flushing = handle.datasync().then(() => {
        this.#flushing = undefined;
      });
      this.#flushing.catch(() => {});
    });
  }

  publish(): Promise<void> {
    return this.publishBy(rename);
  }

  /** Makes the bytes durable, lets `place` give them their name, and makes that durable too. */
  publishBy<T>(place: (staged: string, target: string) => Promise<T>): Promise<T> {
    return this.#step(async (handle) => {
      await this.#flushing;
      await handle.sync();
      await handle.close();
      const outcome = await place(this.#staged, this.#target);
      await syncFolder(dirname(this.#target));
      return outcome;
    });
  }

  async discard(): Promise<void> {
    await this.#handle?.then((handle) => handle.close()).catch(() => {});
    await rm(this.#staged, { force: true }).catch(() => {});
  }

  async #step<T>(action: (handle: FileHandle) => Promise<T>): Promise<T> {
    try {
      return await onDisk('write', this.#target, async () => {
        this.#handle ??= makeFolder(dirname(this.#target)).then(() => open(this.#staged, 'wx'));
        return action(await this.#handle);
      });
    } catch (error) {
      await this.discard();
      throw error;
    }
  }
}
