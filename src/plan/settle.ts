import { setTimeout as sleep } from 'node:timers/promises';
import type { Settle } from '../config/settings.ts';
import { RivetError } from '../errors/rivet-error.ts';
import type { Log } from '../log/log.ts';
import type {
  CommitWatch,
  Condition,
  Key,
  OpenTransaction,
  Selection,
  Shape,
  Source,
  Term,
} from '../sources/source.ts';
import { secondsBefore } from './calendar.ts';
import { findColumn } from './find-column.ts';
import { atMost } from './plan.ts';

/** A bound that no later commit can undercut, once these transactions have ended. */
export interface Unsettled {
  bound: Key;
  transactions: OpenTransaction[];
}

const patienceMs = 3000;
const pollMs = 50;

/**
 * The highest selected key below every row whose settle column is younger than `seconds`, by the source's clock.
 * A date is young until its whole day is old enough.
 */
export async function boundByAge(
  source: Source,
  selection: Selection,
  terms: Term[],
  { seconds, column }: Extract<Settle, { kind: 'after' }>,
): Promise<Key | undefined> {
  const aged = column === undefined ? terms.slice(0, 1) : [{ column }];
  const moment = secondsBefore(await source.now(), seconds);
  const isDate = aged.every((term) => findColumn(selection.shape, term.column, 'settle').sourceType.kind === 'date');
  const young: Condition = isDate
    ? { kind: 'compare', terms: aged, op: '>=', key: [moment.slice(0, 'YYYY-MM-DD'.length)] }
    : { kind: 'compare', terms: aged, op: '>', key: [moment] };
  const firstYoung = await source.edge({ ...selection, where: [...selection.where, young] }, terms, 'lowest');
  return highestBelow(source, selection, terms, firstYoung);
}

/**
 * The highest selected key that no later commit can carry or undercut. Whoever could still commit such a key had
 * begun when the candidate was read, so the candidate is safe once all who were open just after that have ended.
 * Called outside any snapshot; the one that is taken afterwards sees their rows.
 */
export async function boundByCommits(
  source: Source,
  selection: Selection,
  terms: Term[],
  { earlier, log, signal }: { earlier?: Unsettled; log: Log; signal: AbortSignal },
): Promise<{ bound?: Key; unsettled?: Unsettled }> {
  const { watch, tick } = await watchCommits(source, selection.shape, terms);
  const candidate = await highestBelow(source, selection, terms, tick === undefined ? undefined : [tick]);
  if (!candidate) return {};
  const open = await waitForEnd(watch, await watch.openTransactions(), signal);
  if (open.length === 0) return { bound: candidate };

  const names = open.map(({ description }) => description).join('; ');
  log(
    'warn',
    `The newest rows are held back for a later run, as these transactions may still add older ones: ${names}.`,
  );
  const unsettled = { bound: candidate, transactions: open };
  if (!earlier) return { unsettled };
  if ((await watch.stillOpen(earlier.transactions)).length > 0) return {};
  const settled = { ...selection, where: [...selection.where, atMost(terms, earlier.bound)] };
  return { bound: await source.edge(settled, terms, 'highest'), unsettled };
}

/** Refuses a source or a cursor on which `settle: auto` cannot keep its promise. */
export async function watchCommits(
  source: Source,
  shape: Shape,
  terms: Term[],
): Promise<{ watch: CommitWatch; tick?: string }> {
  const [watch, term] = [source.commits, terms[0]];
  if (!watch || !term) {
    throw new RivetError(
      'CONFIG_SOURCE_OPTION_UNSUPPORTED',
      'This engine cannot tell which transactions may still commit, so `settle: auto` cannot work. Use `settle.after`.',
    );
  }
  return { watch, tick: await watch.currentTick(shape, term) };
}

function highestBelow(source: Source, selection: Selection, terms: Term[], key?: Key): Promise<Key | undefined> {
  const below: Condition[] = key ? [{ kind: 'compare', terms, op: '<', key }] : [];
  return source.edge({ ...selection, where: [...selection.where, ...below] }, terms, 'highest');
}

async function waitForEnd(
  watch: CommitWatch,
  listed: OpenTransaction[],
  signal: AbortSignal,
): Promise<OpenTransaction[]> {
  const deadline = performance.now() + patienceMs;
  let open = listed;
  while (open.length > 0 && performance.now() < deadline) {
    await sleep(pollMs, undefined, { signal });
    open = await watch.stillOpen(open);
  }
  return open;
}
