import { RivetError } from '../errors/rivet-error.ts';
import { progressToContinue } from '../plan/identity.ts';
import { cursorText } from '../state/progress.ts';
import { changeEach, presentIdentity, replaceProgress, type StateChange } from './change-state.ts';
import { openProject, type ProjectOptions } from './project.ts';
import { storedUnits } from './state-units.ts';

/** Keeps an export's cursor, and binds it to the table or query that the export reads now. */
export async function acceptChange(options: ProjectOptions & { export: string }): Promise<StateChange[]> {
  const project = await openProject(options);
  return changeEach(
    project,
    (state) => storedUnits(project, state, options.export),
    async (claimed) => {
      const { unit, claim, recovered } = claimed;
      const stored = recovered.progress;
      if (!stored?.identity) return undefined;
      const present = await presentIdentity(unit, project);
      const identity = { ...stored.identity, stream: present.stream };
      try {
        progressToContinue({ ...stored, identity }, present, unit);
      } catch (thrown) {
        claim.context.log('warn', `Runs will still be refused: ${RivetError.from(thrown).message}`);
        return undefined;
      }
      if (stored.identity.stream === present.stream) return undefined;
      await replaceProgress(claimed, 'accept', { identity, cursor: stored.cursor });
      return `The cursor ${cursorText(stored.cursor ?? [])} now belongs to ${present.stream}.`;
    },
  );
}
