import { openState as openRealState } from '../../src/state/open-state.ts';
import { intercept } from './fault.ts';

export { probeState } from '../../src/state/open-state.ts';

export const openState: typeof openRealState = async (options) => {
  const state = await openRealState(options);
  return {
    query: (statement) => intercept('state', `query ${statement[0]}`, () => state.query(statement)),
    write: (statements) => intercept('state', `write ${statements.flat().join(' ')}`, () => state.write(statements)),
    async tryLease(...owner) {
      await intercept('state', 'lease', async () => {});
      const lease = await state.tryLease(...owner);
      return (
        lease && {
          lost: lease.lost,
          confirm: () => intercept('state', 'confirm', () => lease.confirm()),
          release: () => lease.release(),
        }
      );
    },
    vacuum: () => state.vacuum(),
    close: () => state.close(),
  };
};
