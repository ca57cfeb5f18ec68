import { RivetError } from '../errors/rivet-error.ts';
import { type Field, typeName } from './types.ts';

/** Thrown where the column's name is not known. The message describes the value, and never quotes it. */
export class UnfitValue extends Error {
  readonly #remedy: string;

  constructor(description: string, remedy = 'text') {
    super(description);
    this.#remedy = remedy;
  }

  inColumn({ name, type }: Field): RivetError {
    return new RivetError(
      'SOURCE_VALUE_UNREPRESENTABLE',
      `Column "${name}" holds ${this.message}, which ${typeName(type)} cannot represent. ` +
        `Declare it as \`${this.#remedy}\` under \`columns\`, or correct the value.`,
    );
  }
}
