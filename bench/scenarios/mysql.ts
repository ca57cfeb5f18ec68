import type { Scenario } from '../comparison.ts';
import { pythonPeer, rivet } from '../contenders.ts';
import { mysqlFixtures } from '../fixtures/mysql.ts';
import { DICTIONARY_COLUMN, rowsOf, TABLES } from '../fixtures/tables.ts';

export const scenario: Scenario = async (scale) => {
  const url = await mysqlFixtures(scale);
  return TABLES.map((table) => {
    const rows = rowsOf(table, scale);
    const ours = rivet('rivet', rows, { type: 'mysql', url }, { table });
    const peer = pythonPeer('connectorx', rows, [url, table, DICTIONARY_COLUMN[table]]);
    return {
      title: `MySQL, ${table}`,
      contenders: [ours, peer],
      repeats: 3,
      targets: (of) => [
        { what: 'time against connectorx', value: of(ours).wall / of(peer).wall, atMost: 1 },
        { what: 'peak MB', value: of(ours).peakMb, atMost: 130 },
      ],
    };
  });
};
