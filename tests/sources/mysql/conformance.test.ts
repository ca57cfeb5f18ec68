import { describe } from 'vitest';
import { databaseAt } from '../../stand/mysql.ts';
import { sourceConformance } from '../conformance.ts';
import { SERVERS, seeded, settingsFor } from './fixture.ts';

describe.each(SERVERS)('$name', ({ server }) => {
  sourceConformance({
    key: 'id',
    can: { sql: { timestamp: 'datetime(6)' }, holdSnapshot: true, shareSnapshot: false },
    async fixture() {
      const database = await seeded(server, 'CREATE TABLE items (id int PRIMARY KEY)');
      return {
        port: database.port,
        settings: (port) => settingsFor(databaseAt(port, database.name).url),
        insert: (ids) => database.query(`INSERT INTO items VALUES (${ids.join('), (')})`),
        run: (sql) => database.query(sql),
      };
    },
  });
});
