import { RivetError } from '../errors/rivet-error.ts';
import type { Log } from '../log/log.ts';
import { commandFor, type ExportUnit } from '../plan/unit.ts';
import type { StateDatabase } from '../state/database.ts';
import { openState } from '../state/open-state.ts';

export function openStateOf(config: ExportUnit['config'], access: 'read' | 'write', log: Log): Promise<StateDatabase> {
  return offeringRestore(config, openState({ directory: config.directory, access, log }));
}

/** The state does not know its config, so the command that rebuilds it is added to its refusal here. */
export function offeringRestore<Result>(config: ExportUnit['config'], opening: Promise<Result>): Promise<Result> {
  return opening.catch((thrown) => {
    const isLost = thrown instanceof RivetError && (thrown.is('STATE_FILE_CORRUPT') || thrown.is('STATE_FOREIGN'));
    if (!isLost) throw thrown;
    throw thrown.reworded(`${thrown.message} \`${commandFor('state restore', { config })}\` does that.`);
  });
}

export function unknownRun(config: ExportUnit['config'], runId: string): RivetError {
  const listing = commandFor('state runs', { config });
  return new RivetError('CLI_RUN_ID_UNKNOWN', `The state has no run ${runId}. \`${listing}\` lists them.`);
}
