import { Place } from '../../config/place.ts';
import { resolveExport } from '../../config/resolve/export.ts';
import { exportSchema, type WrittenExport } from '../../config/schema/export.ts';
import type { Engine, ExportSettings } from '../../config/settings.ts';

/** The settings that a config with these keys of an export would give, its text taken literally. */
export function asLoaded(engine: Engine, keys: Partial<WrittenExport>): ExportSettings {
  const rest = { name: 'export', format: 'parquet', destination: { type: 'local', path: 'output' } };
  const place = new Place({ file: 'the new config', lineOf: () => 1, log: () => {} });
  const context = { source: { type: engine }, directory: '.', lookup: (name: string) => `\${${name}}` };
  return resolveExport(exportSchema.parse({ ...rest, ...keys }), place, context);
}
