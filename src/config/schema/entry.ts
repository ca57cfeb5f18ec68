// An export as it is written: any key but its name may be left to another layer.
import * as z from 'zod/mini';
import { destinationSchema } from './destination.ts';
import { exportSchema } from './export.ts';
import { block, name, optional, text } from './values.ts';

const { name: exportName, table, query, query_file, ...inheritable } = exportSchema.shape;

const layerKeys = {
  ...inheritable,
  format: optional(inheritable.format, 'The file format. Every export needs one.'),
  destination: optional(
    block({
      ...destinationSchema.shape,
      type: optional(destinationSchema.shape.type, 'The kind of store. Every destination needs one.'),
    }),
    'Where the files go. Every export needs one.',
  ),
};

/** `defaults`, or one table's override. */
export const layerSchema = block(layerKeys);

export const entrySchema = block({
  name: exportName,
  table,
  query,
  query_file,
  tables: optional(
    z.array(name).check(z.minLength(1)),
    'In place of `table`: names and globs. Each table that fits becomes an export at each run.',
  ),
  exclude_tables: optional(z.array(name), 'With `tables`: names and globs to leave out.'),
  overrides: optional(
    z.record(text, layerSchema),
    "With `tables`: for a table's name, keys that outrank this export's.",
  ),
  ...layerKeys,
});

export type WrittenEntry = z.output<typeof entrySchema>;
