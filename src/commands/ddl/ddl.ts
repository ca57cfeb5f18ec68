import type { DdlOptions } from './export-ddl.ts';

/** The SQL statements that declare a table over an export's files. It asks the source's catalog, and reads no row. */
export async function ddl(options: DdlOptions): Promise<string[]> {
  return (await import('./export-ddl.ts')).exportDdl(options);
}
