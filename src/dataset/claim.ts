import { expandDestination, type PlaceholderValues } from '../config/placeholders.ts';
import type { Destination } from '../config/settings.ts';
import { RivetError } from '../errors/rivet-error.ts';
import type { Log } from '../log/log.ts';
import type { Lease, StateDatabase } from '../state/database.ts';
import { destinationKey, type Location, locate } from '../state/location.ts';
import type { Owner } from '../state/owner.ts';
import { Dataset } from './dataset.ts';
import { newNonce } from './names.ts';
import { writtenDates } from './written-dates.ts';

/** An export, and where its config says that it writes. */
export interface Target {
  owner: Owner;
  template: Destination;
  values: PlaceholderValues;
}

export interface ClaimContext {
  /** The config's directory. */
  directory: string;
  state: StateDatabase;
  log: Log;
}

/** The sole right to change an export's progress and prefixes, and the datasets opened under it. */
export class Claim {
  /** Marks the records that are written under this claim outside any run. */
  readonly nonce = newNonce();
  readonly owner: Owner;
  /** Where a new run writes. */
  readonly location: Location;
  private readonly opened = new Map<string, Dataset>();

  private constructor(
    private readonly target: Target,
    readonly context: ClaimContext,
    readonly lease: Lease,
  ) {
    this.owner = target.owner;
    this.location = locate(target.template, target.values);
  }

  /** Runs `work` under the export's lease. */
  static async hold<Result>(
    target: Target,
    context: ClaimContext,
    work: (claim: Claim) => Promise<Result>,
  ): Promise<Result> {
    const lease = await takeLease(context.state, target.owner);
    const claim = new Claim(target, context, lease);
    try {
      return await work(claim);
    } finally {
      await Promise.allSettled(claim.datasets.map((dataset) => dataset.store.close()));
      await lease.release();
    }
  }

  get datasets(): Dataset[] {
    return [...this.opened.values()];
  }

  async open(location: Location, hint = 0): Promise<Dataset> {
    const key = destinationKey(location.destination);
    const { directory, log } = this.context;
    const dataset =
      this.opened.get(key) ??
      (await Dataset.open(this.withPresentCredentials(location), this.owner, { directory, log, hint }));
    this.opened.set(key, dataset);
    return dataset;
  }

  /** The prefixes that `{date}` has led to so far, newest first. */
  async datedLocations(): Promise<Location[]> {
    const { template, values } = this.target;
    const dates = await writtenDates(expandDestination(template, { ...values, date: '{date}' }), this.context);
    return dates.map((date) => locate(template, { ...values, date }));
  }

  private withPresentCredentials(location: Location): Location {
    if (location.template !== this.location.template) return location;
    return { ...location, destination: { ...this.location.destination, path: location.destination.path } };
  }
}

export async function takeLease(state: StateDatabase, owner: Owner): Promise<Lease> {
  const lease = await state.tryLease(owner.export, owner.source);
  if (lease) return lease;
  throw new RivetError(
    'STATE_RUN_IN_PROGRESS',
    `Another process is running '${owner.export}', so nothing was done. Try again when it has ended.`,
  );
}
