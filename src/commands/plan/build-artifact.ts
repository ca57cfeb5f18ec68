import { randomBytes } from 'node:crypto';
import { sourceKey } from '../../config/endpoint.ts';
import { hasPlaceholder } from '../../config/placeholders.ts';
import { redact } from '../../errors/redact.ts';
import { planLifetimeMs } from '../../plan/seal.ts';
import type { Windows } from '../../plan/windows.ts';
import { cursorText } from '../../state/progress.ts';
import { version } from '../../version.ts';
import { integrityOf, type PlanArtifact, planFormat, type ResolvedPlan } from './artifact.ts';
import type { Examined } from './examine.ts';
import type { SealedConfig } from './seal-config.ts';

export function buildArtifact(
  examined: Examined,
  { config, variables, credentials, ...omitted }: SealedConfig,
  date: string | undefined,
  prioritization: PlanArtifact['prioritization'],
): PlanArtifact {
  const { unit, method, estimate, diagnostic, windows, cursor } = examined;
  const now = new Date();
  const resolved: ResolvedPlan = {
    ...planFormat,
    config,
    variables,
    credentials,
    source: sourceKey(unit.config.source),
    estimate: { rows: estimate.rows, row_bytes: estimate.rowBytes },
    date: hasPlaceholder(unit.settings.destination, 'date') ? date : undefined,
    ranges: rangesOf(examined),
    cursor,
  };
  const chunks = windows ? chunksOf(windows) : [];
  const warnings = [...sealWarnings(resolved, omitted), ...diagnostic.warnings.map(({ message }) => message)];
  return {
    rivet_version: version,
    plan_id: randomBytes(16).toString('hex'),
    created_at: now.toISOString(),
    expires_at: new Date(now.getTime() + planLifetimeMs).toISOString(),
    export_name: unit.name,
    strategy: method.mode,
    plan_fingerprint: resolved.ranges ? integrityOf([examined.shape.stream, resolved.ranges]).slice(-16) : '',
    integrity: integrityOf(resolved),
    resolved_plan: resolved,
    computed: {
      chunk_ranges: chunks,
      chunk_count: chunks.length,
      cursor_snapshot: cursor ? cursorText(cursor) : null,
      row_estimate: diagnostic.row_estimate ?? null,
    },
    diagnostics: {
      verdict: diagnostic.verdict.toUpperCase(),
      warnings: warnings.map(redact),
      recommended_profile: diagnostic.recommended_profile,
      strategy_rationale: rationaleOf(examined),
    },
    prioritization,
    config_path: unit.config.path,
  };
}

function rangesOf({ method, windows }: Examined): ResolvedPlan['ranges'] {
  if (method.mode !== 'chunked') return undefined;
  return {
    column: method.column,
    windows: windows && { first: `${windows.range[0]}`, last: `${windows.range[1]}`, size: `${windows.size}` },
  };
}

function chunksOf({ range: [lowest, highest], size, count }: Windows): PlanArtifact['computed']['chunk_ranges'] {
  const exact = (end: bigint): number | string => (Number.isSafeInteger(Number(end)) ? Number(end) : `${end}`);
  return Array.from({ length: Number(count) }, (_, at) => {
    const first = lowest + BigInt(at) * size;
    return [exact(first), exact(first + size - 1n < highest ? first + size - 1n : highest)];
  });
}

function sealWarnings(
  { credentials, ranges }: ResolvedPlan,
  { withheld, isSilenced }: Pick<SealedConfig, 'withheld' | 'isSilenced'>,
): string[] {
  const warnings = [
    credentials === 'dropped' &&
      'The config has an inline password, which a plan does not hold, so this plan cannot be applied. ' +
        'Use `url_env`, `url_file` or `password_env`.',
    isSilenced && 'A plan holds no inline `webhook_url`, so its apply will not notify Slack. Use `webhook_url_env`.',
    withheld.length > 0 && `\`apply\` needs ${withheld.join(', ')} in its environment or as a --param.`,
    ranges && `The ranges are sealed: a row whose ${ranges.column} lies outside them at \`apply\` is not exported.`,
  ];
  return warnings.filter((warning) => typeof warning === 'string');
}

function rationaleOf({ unit, method, diagnostic: { strategy, suggestion } }: Examined): string {
  const isOnePass = method.mode === 'full' && unit.settings.strategy.kind === 'chunked';
  return [`${strategy}.`, isOnePass && 'The table fits one chunk.', suggestion].filter(Boolean).join(' ');
}
