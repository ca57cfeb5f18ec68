import { describe } from 'vitest';
import { databaseAt, type PostgresDatabase, postgresDatabase } from '../../stand/postgres.ts';
import { sourceConformance } from '../conformance.ts';
import { settingsFor } from './fixture.ts';

let shared: Promise<PostgresDatabase> | undefined;

describe('PostgreSQL', () => {
  sourceConformance({
    key: 'id',
    can: { sql: { timestamp: 'timestamp' }, holdSnapshot: true, shareSnapshot: true },
    async fixture() {
      shared ??= postgresDatabase();
      const database = await shared;
      await database.query('DROP TABLE IF EXISTS items, t; CREATE TABLE items (id int PRIMARY KEY)');
      return {
        port: database.port,
        settings: (port) => settingsFor(databaseAt(port, database.name).url),
        insert: (ids) => database.query('INSERT INTO items SELECT unnest($1::int[])', [ids]),
        run: (sql) => database.query(sql),
      };
    },
  });
});
