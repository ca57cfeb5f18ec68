import { test } from 'vitest';
import { followsSchemaOf } from './large-schema.ts';

test(
  'under 30 lines export 400 tables with two overrides, and the next run picks up a new one',
  { timeout: 600_000 },
  () => followsSchemaOf(400),
);
