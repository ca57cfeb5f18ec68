import { sourceConformance } from '../conformance.ts';
import { itemsWith, optionsFor } from './open.ts';

sourceConformance({
  key: '_id',
  can: { holdSnapshot: true, shareSnapshot: true },
  async fixture() {
    const { db, name, port } = await itemsWith([]);
    return {
      port,
      settings: (at) => optionsFor(`mongodb://127.0.0.1:${at}/${name}`, { readConcern: 'snapshot' }).settings,
      insert: (ids) => db.collection<{ _id: number }>('items').insertMany(ids.map((_id) => ({ _id }))),
    };
  },
});
