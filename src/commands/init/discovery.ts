import type { WrittenExport } from '../../config/schema/export.ts';
import type { Engine, SourceSettings, TlsSettings } from '../../config/settings.ts';
import { version } from '../../version.ts';
import { type Candidate, type CursorReason, cursorCandidates, fallbackFor, rangeCandidates } from './candidates.ts';
import type { SurveyOptions } from './options.ts';
import { notesOn, type Survey, type Surveyed } from './survey.ts';

interface DiscoveredColumn {
  column: string;
  data_type: string;
  is_primary_key: boolean;
  score: number;
}

interface DiscoveredTable {
  schema: string;
  table: string;
  row_estimate: number | null;
  total_bytes?: number;
  suggested_mode: WrittenExport['mode'];
  cursor_candidates: (DiscoveredColumn & { is_nullable: boolean; reasons: CursorReason[] })[];
  suggested_cursor_fallback_column?: string;
  chunk_candidates: DiscoveredColumn[];
  notes: string[];
}

export interface Discovery {
  rivet_version: string;
  source_type: Engine;
  scope: string;
  tls_mode?: TlsSettings['mode'];
  tables: DiscoveredTable[];
}

export function discoveryOf({ engine, tls }: SourceSettings, { tables }: Survey, options: SurveyOptions): Discovery {
  const [{ table }] = tables;
  return {
    rivet_version: version,
    source_type: engine,
    scope: options.table === undefined ? `schema ${table.schema}` : `table ${table.reference}`,
    tls_mode: tls?.mode,
    tables: tables.map(discoveredTable),
  };
}

function discoveredTable(surveyed: Surveyed): DiscoveredTable {
  const { table, shape, rows, rowBytes, keys } = surveyed;
  const cursors = cursorCandidates(shape);
  return {
    schema: table.schema,
    table: table.name,
    row_estimate: rows ?? null,
    total_bytes: table.bytes ?? (rows && rowBytes && rows * rowBytes),
    suggested_mode: keys.mode,
    cursor_candidates: cursors.map((cursor) => ({
      ...discoveredColumn(cursor),
      is_nullable: cursor.column.nullable,
      reasons: cursor.reasons,
    })),
    suggested_cursor_fallback_column: cursors[0] && fallbackFor(cursors[0], cursors)?.name,
    chunk_candidates: rangeCandidates(shape, table.indexed).map(discoveredColumn),
    notes: notesOn(surveyed),
  };
}

function discoveredColumn({ name, column, primary, score }: Candidate): DiscoveredColumn {
  return { column: name, data_type: column.field.nativeType, is_primary_key: primary, score };
}
