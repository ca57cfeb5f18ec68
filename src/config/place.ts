import type { ErrorName } from '../errors/registry.ts';
import { RivetError } from '../errors/rivet-error.ts';
import type { Log } from '../log/log.ts';

export type KeyPath = readonly PropertyKey[];

interface Origin {
  file: string;
  /** The line of the key or, when it is not written, of the nearest block around it. */
  lineOf(path: KeyPath): number;
  log: Log;
}

/** A key in a config file. Whatever is said through it starts with the file, the line and the key. */
export class Place {
  readonly #origin: Origin;
  readonly #path: KeyPath;

  constructor(origin: Origin, path: KeyPath = []) {
    this.#origin = origin;
    this.#path = path;
  }

  at(...keys: KeyPath): Place {
    return new Place(this.#origin, [...this.#path, ...keys]);
  }

  error(code: ErrorName, message: string): RivetError {
    return new RivetError(code, this.#locate(message));
  }

  warn(message: string): void {
    this.#origin.log('warn', this.#locate(message));
  }

  /** Warns of each of these keys of the block that is written. */
  warnUnused<Block>(block: Block, keys: readonly (keyof Block)[], condition: string): void {
    for (const key of writtenKeys(block, keys)) this.at(key).warn(`This key has no effect ${condition}. Remove it.`);
  }

  /** Runs code that knows nothing of config files, and places its refusal here. */
  attempt<Result>(action: () => Result): Result {
    try {
      return action();
    } catch (error) {
      throw error instanceof RivetError ? error.reworded(this.#locate(error.message)) : error;
    }
  }

  #locate(message: string): string {
    return located(this.#origin.file, this.#origin.lineOf(this.#path), this.#path, message);
  }
}

export function located(file: string, line: number, path: KeyPath, message: string): string {
  const key = path.map((step, index) => {
    if (typeof step === 'number') return `[${step}]`;
    // A key of any other shape may be a pasted URL, or a `password:value` that lacks its space.
    const shown = /^[\p{L}\p{N}_ ."-]{1,80}$/u.test(String(step)) ? String(step) : '…';
    return index === 0 ? shown : `.${shown}`;
  });
  return `${file}:${line}: ${key.length > 0 ? `${key.join('')}: ` : ''}${message}`;
}

/** Those of `keys` that ask for something: a flag that is false does not. */
export function writtenKeys<Block, Key extends keyof Block>(block: Block, keys: readonly Key[]): Key[] {
  return keys.filter((key) => block[key] !== undefined && block[key] !== false);
}
