import type { Field } from '../columns/types.ts';
import { RivetError } from '../errors/rivet-error.ts';
import {
  abandonRemedy,
  checkpointTerms,
  checkResumable,
  identityOf,
  orderText,
  progressToContinue,
} from '../plan/identity.ts';
import { type Estimate, followsCursor, type Method } from '../plan/method.ts';
import type { Plan } from '../plan/plan.ts';
import { planRead } from '../plan/plan-read.ts';
import { survey } from '../plan/survey.ts';
import { commandFor } from '../plan/unit.ts';
import type { Shape, Source } from '../sources/source.ts';
import { type Notes, readNotes, saveNotes } from '../state/notes.ts';
import { cursorText, type Identity, type Progress } from '../state/progress.ts';
import { type Adopted, Checkpointer } from './checkpoint.ts';
import type { FactsWanted } from './column-facts.ts';
import type { Connection } from './connection.ts';
import { enforceSchema, schemaChange, schemaOf } from './drift.ts';
import { checkQualityColumns } from './quality.ts';
import type { Run } from './run.ts';

/** A run that has passed every check that needs no row. */
export interface Prepared {
  shape: Shape;
  fields: Field[];
  method: Method;
  identity: Identity;
  /** The progress that the run continues. */
  from?: Progress;
  notes: Notes;
  facts: FactsWanted;
  checkpointer?: Checkpointer;
  adopted: Adopted[];
  plan: Plan;
}

/** Describes the source, refuses what must be refused, and plans the read. It leaves the connection in a snapshot. */
export async function prepare(run: Run, source: Source, connection: Connection): Promise<Prepared> {
  const { unit, outcome, log } = run;
  const { settings } = unit;
  const { shape, estimate, method } = await survey(source, unit, log);
  const fields = shape.columns.map(({ field }) => field);
  Object.assign(outcome, { shape, mode: method.mode });

  const identity = identityOf(settings, shape, method);
  const terms = checkpointTerms(settings, method, identity);
  if (run.resumed) checkResumable(run.resumed.checkpoint.terms, terms, unit);
  const from = followsCursor(settings.strategy)
    ? progressToContinue(run.recovered.progress, identity, unit)
    : undefined;
  if (from) await checkCursor(run, source, shape, identity, from);
  const notes = await readNotes(run.state, run.claim.owner);
  checkColumns(run, fields, notes);

  const facts = factsWanted(run, identity);
  const checkpoints = settings.strategy.kind === 'chunked' && settings.strategy.checkpoint;
  const checkpointer = checkpoints ? new Checkpointer(run, terms, [fields, settings.meta, facts]) : undefined;
  try {
    const adopted = (await checkpointer?.adopt()) ?? [];
    const prepared = { shape, fields, method, identity, from, notes, facts, checkpointer, adopted };
    return { ...prepared, plan: await plan(run, source, connection, prepared, estimate) };
  } catch (thrown) {
    const error = RivetError.from(thrown);
    throw error.is('STATE_CHUNK_WINDOWS_BROKEN')
      ? error.reworded(`${error.message} To go on, ${abandonRemedy(unit)}.`)
      : thrown;
  }
}

async function plan(
  run: Run,
  source: Source,
  connection: Connection,
  { shape, method, identity, from, notes, adopted }: Omit<Prepared, 'plan'>,
  estimate: Estimate,
): Promise<Plan> {
  const { unit, log, signal } = run;
  const boundTo = JSON.stringify(identity);
  const { unsettled, ...planned } = await planRead(source, {
    unit,
    shape,
    method,
    from,
    done: adopted.map(({ span }) => span),
    unsettled: notes.unsettled?.identity === boundTo ? notes.unsettled : undefined,
    now: run.outcome.startedAt,
    log,
    signal,
    holdSnapshot: () => connection.holdSnapshot(),
  });
  if (unsettled) await run.state.write(saveNotes(run.claim.owner, { unsettled: { ...unsettled, identity: boundTo } }));
  const readsAll = !from && method.mode !== 'timewindow';
  return { ...planned, estimatedRows: readsAll ? estimate.rows : undefined };
}

async function checkCursor(run: Run, source: Source, shape: Shape, { order }: Identity, from: Progress): Promise<void> {
  const { unit, recovered } = run;
  const stored = recovered.disputed ?? from.cursor;
  if (!stored) return;
  const difference = await source.compare(shape, order, stored, from.cursor ?? stored);
  const reset = `\`${commandFor('state reset', unit)}\``;
  if (difference === undefined) {
    throw new RivetError(
      'STATE_CURSOR_INCOMPARABLE',
      `The stored cursor ${cursorText(stored)} is not a value of ${orderText(order)}. ` +
        `Export everything again after ${reset}.`,
    );
  }
  if (difference <= 0) return;
  throw new RivetError(
    'STATE_CURSOR_PAST_MANIFEST',
    `The state's cursor, ${cursorText(stored)}, is past the ${cursorText(from.cursor ?? [])} that the destination ` +
      `has reached, so the rows between would be skipped. Go back to the destination's cursor with ` +
      `\`${commandFor('state restore', unit)}\`, or export everything again after ${reset}.`,
  );
}

function checkColumns({ unit: { settings }, outcome, flags, log }: Run, fields: Field[], notes: Notes): void {
  const unsafe = fields.filter(({ fidelity }) => fidelity === 'lossy' || fidelity === 'unsupported');
  if (flags.strict && unsafe.length > 0) {
    const named = unsafe.map(({ name, nativeType, fidelity }) => `'${name}' (${nativeType}: ${fidelity})`).join(', ');
    throw new RivetError(
      'TYPE_UNSAFE_MAPPING',
      `--strict refuses ${named}. Declare a type for each under \`columns\`, or run without --strict.`,
    );
  }
  for (const { warning } of fields) if (warning) log('warn', warning);
  checkQualityColumns(settings.quality, fields);
  outcome.schemaChange = schemaChange(notes.schema, schemaOf(fields));
  if (outcome.schemaChange) enforceSchema(outcome.schemaChange, settings.onSchemaDrift, log);
}

function factsWanted({ unit: { settings }, outcome }: Run, { order }: Identity): FactsWanted {
  const { uniqueColumns, uniqueMaxEntries } = settings.quality;
  const [key, ...others] = outcome.mode === 'chunked' ? [] : order;
  const keyColumn = others.length === 0 && key?.fallback === undefined ? key?.column : undefined;
  return { uniqueColumns, uniqueMaxEntries, checksums: settings.verify === 'content' ? { keyColumn } : undefined };
}
