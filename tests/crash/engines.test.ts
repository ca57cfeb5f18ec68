import { describe } from 'vitest';
import { upTo } from '../harness/delivered.ts';
import { mariadb } from '../stand/mariadb.ts';
import { mongoDatabase } from '../stand/mongo.ts';
import { mysql, mysqlDatabase } from '../stand/mysql.ts';
import { keyset } from './scenarios.ts';
import { ROWS, sweep } from './sweep.ts';

describe.for([
  { name: 'MySQL', server: mysql },
  { name: 'MariaDB', server: mariadb },
])('from $name', ({ server }) => {
  const source = async () => {
    const database = await mysqlDatabase(server);
    await database.query(`CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (${upTo(ROWS).join('), (')})`);
    return { type: 'mysql', url: database.url };
  };
  sweep(keyset, { source, sample: 2 });
});

describe('from MongoDB', () => {
  const source = async () => {
    const { db, url } = await mongoDatabase();
    await db.collection<{ _id: number }>('t').insertMany(upTo(ROWS).map((_id) => ({ _id })));
    await db.client.close();
    return { type: 'mongo', url, mongo: { page_size: ROWS / 3, resume: true } };
  };
  sweep({ name: 'pages with resume', export: { table: 't' }, idColumn: '_id' }, { source, sample: 2 });
});
