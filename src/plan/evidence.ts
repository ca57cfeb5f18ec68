import type { ExportSettings } from '../config/settings.ts';
import type { Term } from '../sources/source.ts';
import type { Survey } from './survey.ts';
import type { Windows } from './windows.ts';

/** All that a diagnosis has learnt of an export. */
export interface Evidence extends Survey {
  settings: ExportSettings;
  /** The cursor, key or time column; none for a full read. */
  terms: Term[];
  /** Whether an index gives the terms' order; `undefined` when the source cannot tell. */
  indexed: boolean | undefined;
  rows?: number;
  lowest?: string;
  highest?: string;
  windows?: Windows;
  maxConnections?: number;
  /** What the planner logged. */
  remarks: string[];
}
