import type { Inspector, ServerFacts, Shape, Term } from '../source.ts';
import { selectSql, termSql } from '../sql/statements.ts';
import { dialect } from './dialect.ts';
import type { Session } from './session.ts';
import { isExplainable } from './storage.ts';

export function inspector(session: Session): Inspector {
  return {
    /** A proxy greets us with a connection id of its own, before it has chosen a server. */
    async server(): Promise<ServerFacts> {
      const [[version, maxConnections, id] = []] = await session.query(
        'SELECT VERSION(), @@max_connections, CONNECTION_ID()',
      );
      return {
        product: `${version?.includes('MariaDB') ? 'MariaDB' : 'MySQL'} ${version?.split('-')[0]}`,
        maxConnections: Number(maxConnections),
        pooler: Number(id) % 2 ** 32 === session.announcedId ? undefined : 'a proxy such as ProxySQL or MaxScale',
      };
    },

    async hasIndex(shape: Shape, terms: Term[]): Promise<boolean | undefined> {
      if (!isExplainable(shape)) return undefined;
      const order = terms.map((term) => termSql(dialect, shape, term)).join(', ');
      const first = `${selectSql(dialect, { shape, where: [] }, '1')} ORDER BY ${order} LIMIT 1`;
      const [step] = await session.records(`EXPLAIN FORMAT=TRADITIONAL ${first}`);
      return Boolean(step?.key) && !step?.Extra?.includes('filesort');
    },
  };
}
