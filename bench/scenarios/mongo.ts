import type { Scenario } from '../comparison.ts';
import { pythonPeer, rivet } from '../contenders.ts';
import { documentsOf, mongoFixtures } from '../fixtures/mongo.ts';
import { TABLES } from '../fixtures/tables.ts';

export const scenario: Scenario = async (scale) => {
  const url = await mongoFixtures(scale);
  return TABLES.map((table) => {
    const rows = documentsOf(table, scale);
    const ours = rivet('rivet', rows, { type: 'mongo', url }, { table });
    const peer = pythonPeer('pymongo', rows, [url, table]);
    return {
      title: `MongoDB, ${table}`,
      contenders: [ours, peer],
      repeats: 3,
      targets: (of) => [{ what: 'time against pymongo', value: of(ours).wall / of(peer).wall, atMost: 1 }],
    };
  });
};
