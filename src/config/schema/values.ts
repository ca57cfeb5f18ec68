// The building blocks of the schema. Every scalar arrives as text, whether it was written or came from `${NAME}`,
// and the key's own type converts it. So `port: ${PORT}` is a number and `password: 007` keeps its zeros.
import * as z from 'zod/mini';
import { suggestion } from '../suggestion.ts';

type Converted<Schema extends z.ZodMiniType> = z.ZodMiniPipe<z.ZodMiniTransform, Schema>;

function converted<Schema extends z.ZodMiniType>(
  schema: Schema,
  convert: (text: string) => unknown,
): Converted<Schema> {
  const conversion = z.transform((value) => (typeof value === 'string' ? convert(value.trim()) : value));
  return z.pipe(conversion, schema);
}

function toNumber(text: string): unknown {
  return /^[+-]?(?:\d+(?:_\d+)*(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i.test(text) ? Number(text.replaceAll('_', '')) : text;
}

export const text = z.string();
export const name = z.string().check(z.minLength(1));
export const flag = converted(z.boolean(), (word) => (/^(?:true|false)$/i.test(word) ? /^t/i.test(word) : word));

export function integer(min: number, max = Number.MAX_SAFE_INTEGER): Converted<z.ZodMiniNumberFormat> {
  return converted(z.int().check(z.gte(min), z.lte(max)), toNumber);
}

export function number(min: number, max = Number.MAX_SAFE_INTEGER): Converted<z.ZodMiniNumber<number>> {
  return converted(z.number().check(z.gte(min), z.lte(max)), toNumber);
}

/** Refuses an unknown key. The issue's message is then the suggestion, as only the block knows its own keys. */
export function block<Shape extends z.core.$ZodLooseShape>(shape: Shape): z.ZodMiniObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys' ? suggestion(issue.keys[0] ?? '', Object.keys(shape)) : undefined,
  });
}

export function required<Schema extends z.ZodMiniType>(schema: Schema, description: string): Schema {
  return schema.check(z.describe(description));
}

export function optional<Schema extends z.ZodMiniType>(schema: Schema, description: string): z.ZodMiniOptional<Schema> {
  return z.optional(schema).check(z.describe(description));
}

export function defaulted<Schema extends z.ZodMiniType>(
  schema: Schema,
  value: z.core.util.NoUndefined<z.output<Schema>>,
  description: string,
): z.ZodMiniDefault<Schema> {
  return z._default(schema, value).check(z.describe(description));
}
