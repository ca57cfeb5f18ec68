import { RivetError } from '../errors/rivet-error.ts';
import type { Lease, StateDatabase } from '../state/database.ts';
import type { Owner } from '../state/owner.ts';
import { newNonce } from './names.ts';
import { type ClaimContext, Prefixes, type Target } from './prefixes.ts';

/** The sole right to change an export's progress and prefixes, and the datasets opened under it. */
export class Claim extends Prefixes {
  /** Marks the records that are written under this claim outside any run. */
  readonly nonce = newNonce();

  private constructor(
    target: Target,
    context: ClaimContext,
    readonly lease: Lease,
  ) {
    super(target, context);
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
      await claim.close();
      await lease.release();
    }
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
