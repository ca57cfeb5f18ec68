import * as z from 'zod/mini';
import { configSchema } from './schema/config.ts';

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** The config's JSON Schema, for editors. It checks each key; the rules that span keys are checked on loading. */
export function configJsonSchema(): JsonSchema {
  // zod drops the default of a converted key from an input schema, so this starts from the output's.
  const schema = z.toJSONSchema(configSchema, { target: 'draft-7', io: 'output', override: describeInput });
  return { title: 'rivet.yaml', ...schema };
}

function describeInput({ jsonSchema: schema }: { jsonSchema: JsonSchema }): void {
  if (schema.maximum === Number.MAX_SAFE_INTEGER) delete schema.maximum;
  if (schema.type === 'integer' || schema.type === 'number' || schema.type === 'boolean') {
    // A pattern binds strings only: this admits `${NAME}` beside the number or the boolean.
    Object.assign(schema, { type: [schema.type, 'string'], pattern: String.raw`\$\{` });
  }
  const required = schema.required?.filter((key) => !Object.hasOwn(Object(schema.properties?.[key]), 'default'));
  if (required?.length) schema.required = required;
  else delete schema.required;
}
