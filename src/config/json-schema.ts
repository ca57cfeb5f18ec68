import * as z from 'zod/mini';
import { configSchema } from './schema/config.ts';

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** The config's JSON Schema, for editors. It checks each key; the rules that span keys are checked on loading. */
export function configJsonSchema(): JsonSchema {
  // zod drops the default of a converted key from an input schema, so this starts from the output's.
  const schema = z.toJSONSchema(configSchema, { target: 'draft-7', io: 'output', override: describeInput });
  const { defaults, exports } = schema.properties as Record<string, JsonSchema>;
  for (const block of [defaults, exports?.items]) admitUnset(block as JsonSchema);
  return { title: 'rivet.yaml', ...schema };
}

/** A key without a value unsets what it would inherit. */
function admitUnset({ properties = {}, required = [], additionalProperties }: JsonSchema): void {
  if (typeof additionalProperties === 'object') admitUnset(additionalProperties);
  for (const [key, schema] of Object.entries(properties as Record<string, JsonSchema>)) {
    admitUnset(schema);
    if (required.includes(key)) continue;
    // Blocks that are used twice share these arrays.
    if (schema.type) Object.assign(schema, { type: [...new Set([schema.type, 'null'].flat())] });
    if (schema.enum) schema.enum = [...new Set([...schema.enum, null])];
    if (schema.anyOf) schema.anyOf = [...schema.anyOf.filter(({ type }) => type !== 'null'), { type: 'null' }];
  }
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
