import type { ErrorName } from '../errors/registry.ts';
import { RivetError } from '../errors/rivet-error.ts';
import type { Log } from '../log/log.ts';

export type KeyPath = readonly PropertyKey[];

interface Origin {
  file: string;
  /** The line of the key or, when it is not written, of the nearest block around it. Flags have none. */
  lineOf(path: KeyPath): number | undefined;
  log: Log;
  /** Of an export whose keys come from several blocks: where each is written, and the export's name. */
  merged?: { pathOf(keys: KeyPath): KeyPath; name: string };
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

  /** The top of an export whose keys are written in several blocks. */
  merged(pathOf: (keys: KeyPath) => KeyPath, name: string): Place {
    return new Place({ ...this.#origin, merged: { pathOf, name } });
  }

  error(code: ErrorName, message: string): RivetError {
    return new RivetError(code, this.#locate(message) + this.#heir());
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
    const path = this.#origin.merged?.pathOf(this.#path) ?? this.#path;
    return located(this.#origin.file, this.#origin.lineOf(path), path, message);
  }

  /** A key that is inherited may be at fault in only one of the exports that have it. */
  #heir(): string {
    const { merged } = this.#origin;
    if (!merged) return '';
    const [top, path] = [merged.pathOf([]), merged.pathOf(this.#path)];
    if (top.every((key, at) => key === path[at])) return '';
    return top.length > 2 ? ` The override of ${String(top.at(-1))} inherits it.` : ` '${merged.name}' inherits it.`;
  }
}

export function located(file: string, line: number | undefined, path: KeyPath, message: string): string {
  const key = path.map((step, index) => {
    if (typeof step === 'number') return `[${step}]`;
    // A key of any other shape may be a pasted URL, or a `password:value` that lacks its space.
    const shown = /^[\p{L}\p{N}_ ."-]{1,80}$/u.test(String(step)) ? String(step) : '…';
    return index === 0 ? shown : `.${shown}`;
  });
  return `${file}${line === undefined ? '' : `:${line}`}: ${key.length > 0 ? `${key.join('')}: ` : ''}${message}`;
}

/** Those of `keys` that ask for something: a flag that is false does not. */
export function writtenKeys<Block, Key extends keyof Block>(block: Block, keys: readonly Key[]): Key[] {
  return keys.filter((key) => block[key] !== undefined && block[key] !== false);
}
