import type { Schedule } from '../../config/settings.ts';
import type { RunReport } from '../../extract/report.ts';
import type { Verdict } from '../../plan/diagnostic.ts';
import type { Mode } from '../../plan/method.ts';

/** What an export's priority is judged by. */
export interface Signals {
  name: string;
  schedule: Schedule;
  mode: Mode;
  verdict: Verdict;
  rows?: number;
  chunks: number;
  /** Of an export that follows a cursor: indexed, not indexed, not known to be, or the first non-NULL of two columns. */
  cursor?: 'strong' | 'weak' | 'unknown' | 'fallback';
  /** Of a time window. */
  days?: number;
  /** The share of the ranges' keys that a row holds. */
  density?: number;
  history: Pick<RunReport, 'status' | 'retries' | 'duration_ms'>[];
}

interface Reason {
  kind: string;
  message: string;
}

export interface Recommendation {
  export_name: string;
  source_group?: string;
  priority_score: number;
  priority_class: 'low' | 'medium' | 'high';
  cost_class: 'low' | 'medium' | 'high' | 'very_high';
  risk_class: 'low' | 'medium' | 'high';
  recommended_wave: number;
  isolate_on_source: boolean;
  reasons: Reason[];
}

export interface Campaign {
  ordered_exports: Recommendation[];
  waves: { wave: number; exports: string[] }[];
  source_group_warnings: string[];
}

type Rule = [applies: boolean, points: number, kind: string, message: string];

const rowBands = { small: 100_000, huge: 10_000_000 };
const manyChunks = 8;
const slowRunMs = 5 * 60 * 1000;
/** The lowest score of waves 1, 2 and 3; wave 4 takes the rest. */
const waveFloors = [75, 55, 35];

export function recommend(signals: Signals): Recommendation {
  const risk = riskOf(signals);
  const rules = [...sizeRules(signals), ...modeRules(signals), ...riskRules(signals, risk), ...historyRules(signals)];
  const met = rules.filter(([applies]) => applies);
  const points = met.reduce((sum, [, added]) => sum + added, 50);
  const score = Math.min(Math.max(points, 0), 100);
  return {
    export_name: signals.name,
    source_group: signals.schedule.sourceGroup,
    priority_score: score,
    priority_class: score >= 70 ? 'high' : score >= 40 ? 'medium' : 'low',
    cost_class: costOf(signals),
    risk_class: risk,
    recommended_wave: 1 + waveFloors.filter((floor) => score < floor).length,
    isolate_on_source: false,
    reasons: met.map(([, , kind, message]) => ({ kind, message })),
  };
}

/** Orders the exports, and isolates the heavy ones that share a `source_group`. */
export function campaignOf(recommendations: readonly Recommendation[]): Campaign {
  const heavy = recommendations.filter(({ cost_class: cost }) => cost === 'high' || cost === 'very_high');
  const conflictOf = (one: Recommendation): string | undefined => {
    const { source_group: group } = one;
    const rivals = heavy.filter((other) => group !== undefined && other.source_group === group);
    if (rivals.length < 2 || !rivals.includes(one)) return undefined;
    return `${rivals.map((rival) => rival.export_name).join(', ')} are heavy and share '${group}'. Run one at a time.`;
  };
  const isolated = (one: Recommendation): Recommendation => {
    const message = conflictOf(one);
    if (!message) return one;
    return {
      ...one,
      isolate_on_source: true,
      reasons: [...one.reasons, { kind: 'shared_source_heavy_conflict', message }],
    };
  };
  const ordered = recommendations.map(isolated).sort((a, b) => b.priority_score - a.priority_score);
  return {
    ordered_exports: ordered,
    waves: [...new Set(ordered.map((one) => one.recommended_wave))].map((wave) => ({
      wave,
      exports: ordered.filter((one) => one.recommended_wave === wave).map((one) => one.export_name),
    })),
    source_group_warnings: [...new Set(heavy.flatMap((one) => conflictOf(one) ?? []))],
  };
}

function sizeRules({ rows }: Signals): Rule[] {
  if (rows === undefined) return [[true, -3, 'low_confidence_metadata', 'The number of rows is not known.']];
  const message = `About ${rows} rows.`;
  if (rows < rowBands.small) return [[true, 12, 'small_table', message]];
  return [rows < rowBands.huge ? [true, 0, 'large_table', message] : [true, -15, 'huge_table', message]];
}

function modeRules({ mode, cursor, days, chunks, schedule }: Signals): Rule[] {
  return [
    [mode === 'full', 5, 'full_snapshot', 'One pass, with no progress to keep.'],
    [cursor === 'strong', 18, 'strong_cursor', 'An index finds the new rows.'],
    [cursor === 'weak', -8, 'weak_cursor', 'The cursor has no index.'],
    [cursor === 'unknown', -12, 'weak_cursor', 'The source cannot tell whether the cursor has an index.'],
    [cursor === 'fallback', -14, 'weak_cursor', 'The cursor falls back on a second column, with no index on the pair.'],
    [mode === 'timewindow', 0, 'no_time_cursor', 'Each run reads its whole window.'],
    [days !== undefined && days <= 7, 6, 'freshness_hint_recent', 'The window is a week or less.'],
    [chunks >= manyChunks, -10, 'chunking_heavy', `About ${chunks} chunks.`],
    [schedule.reconcileRequired, -12, 'reconcile_required', 'Each run is to be reconciled.'],
  ];
}

function riskRules(signals: Signals, risk: Recommendation['risk_class']): Rule[] {
  const { verdict } = signals;
  return [
    [isSparse(signals), -18, 'sparse_range_risk', 'The ranges are under a tenth full.'],
    [verdict === 'efficient', 8, 'verdict_efficient', 'The read is efficient.'],
    [verdict === 'degraded', -12, 'verdict_degraded', 'The read scans a large table.'],
    [verdict === 'unsafe', -25, 'verdict_unsafe', 'The read is unsafe as configured.'],
    [risk === 'medium', -4, 'medium_risk', 'The read may burden the source.'],
  ];
}

function historyRules({ history }: Signals): Rule[] {
  const total = (of: (run: Signals['history'][number]) => number): number =>
    history.reduce((sum, run) => sum + of(run), 0);
  const failures = total(({ status }) => Number(status === 'failed'));
  const retries = total((run) => run.retries);
  const runs = `the last ${history.length} run(s)`;
  return [
    [failures > 0, -8, 'recent_failure_history', `${failures} of ${runs} failed.`],
    [retries > history.length, -5, 'high_retry_rate_history', `${retries} retries in ${runs}.`],
    [
      total((run) => run.duration_ms) > history.length * slowRunMs,
      -4,
      'slow_history',
      `On average ${runs} took over 5 minutes.`,
    ],
  ];
}

function costOf({ rows, chunks }: Signals): Recommendation['cost_class'] {
  if (rows !== undefined && rows < rowBands.small) return 'low';
  if (rows === undefined || rows < rowBands.huge) return 'medium';
  return chunks >= manyChunks ? 'very_high' : 'high';
}

function riskOf(signals: Signals): Recommendation['risk_class'] {
  if (signals.verdict === 'unsafe' || isSparse(signals)) return 'high';
  return signals.verdict === 'degraded' ? 'medium' : 'low';
}

function isSparse({ density = 1, chunks }: Signals): boolean {
  return density < 0.1 && chunks > 10;
}
