import { resolve } from 'node:path';
import { expandDestination } from '../../config/placeholders.ts';
import type { ExportSettings } from '../../config/settings.ts';
import { partFolder } from '../../dataset/names.ts';
import { RivetError } from '../../errors/rivet-error.ts';

/** Where an export's parts lie, over all its runs. */
export interface PartFiles {
  format: 'parquet' | 'csv';
  /** The folder's path or URL, ending in `/`, cut at each placeholder that changes from run to run. */
  folder: string[];
  /** The folder holds parts and nothing else. */
  partsOnly: boolean;
  /** The key of the `key=value` folders inside it. */
  partition?: string;
}

export interface FileTable extends PartFiles {
  name: string;
  /** With the reader's own type names. */
  columns: { name: string; type: string }[];
}

/** URL schemes differ from reader to reader. */
export function partFiles(
  settings: ExportSettings,
  directory: string,
  schemes: { s3: string; azure: string },
): PartFiles {
  const { destination, partition, format, name } = settings;
  const varying = '\0';
  const { path } = expandDestination(destination, { export: name, date: varying, partition: varying });
  const prefix = (): string => {
    switch (destination.type) {
      case 'local':
        return `${resolve(directory, path)}/`;
      case 's3':
        return `${schemes.s3}://${destination.bucket}/${path}`;
      case 'gcs':
        return `gs://${destination.bucket}/${path}`;
      case 'azure':
        return `${schemes.azure}://${destination.bucket}@${destination.accountName}.dfs.core.windows.net/${path}`;
      case 'stdout':
        throw new RivetError(
          'CLI_OPTION_UNSUPPORTED',
          `'${name}' writes to stdout, which leaves no files. Name another export.`,
        );
    }
  };
  const partsOnly = destination.layout === 'lake';
  return {
    format: format.kind,
    folder: (prefix() + partFolder(destination.layout)).split(varying),
    partsOnly,
    partition: partsOnly && partition ? `${partition.column}_${partition.granularity}` : undefined,
  };
}

/** Matches the parts, and no manifest or quarantined file. */
export function partGlob({ folder, partition, format }: PartFiles, literal: (text: string) => string): string {
  return `${folder.map(literal).join('*')}${partition ? '*/' : ''}*.${format}`;
}
