import { PGlite } from '@electric-sql/pglite';
import { expect, onTestFinished, test } from 'vitest';
import { substituteSql } from '../../src/config/sql-template.ts';
import { lookupIn } from '../../src/config/variables.ts';

const lookup = lookupIn({ V: "a'b\\", N: '1', Q: 'a"`]', D: 'a$', B: "]'" });

test.each<[Parameters<typeof substituteSql>[1], string, string]>([
  ['postgres', "x = '${V}' AND y = ${N}", "x = 'a''b\\' AND y = 1"],
  ['postgres', "E'\\'${V}'", "E'\\'a''b\\\\'"],
  ['postgres', "date'\\' || '${V}'", "date'\\' || 'a''b\\'"],
  ['postgres', "'it''s -- ${V}'", "'it''s -- a''b\\'"],
  ['postgres', "-- it's ${UNSET}\n${N}", "-- it's ${UNSET}\n1"],
  ['postgres', '/* /* */ ${UNSET} */ ${N}', '/* /* */ ${UNSET} */ 1'],
  ['postgres', "$t$ ${V} $t$ || '${V}'", "$t$ a'b\\ $t$ || 'a''b\\'"],
  ['postgres', 'a$b$ ${N}${N} # ${N}', 'a$b$ 11 # 1'],
  ['postgres', '"it\'s ${Q}"', '"it\'s a""`]"'],
  ['postgres', "'${N}", "'1"],
  ['mysql', '\'${V}\' "${Q}" `${Q}`', '\'a\'\'b\\\\\' "a""`]" `a"``]`'],
  ['mysql', "'\\${V}' '\\\\${N}'", "'\\${V}' '\\\\1'"],
  ['mysql', "# it's ${UNSET}\n5--${N} -- ${UNSET}", "# it's ${UNSET}\n5--1 -- ${UNSET}"],
  ['mysql', '/* /* */ ${N}', '/* /* */ 1'],
  ['mssql', "[${Q}] N'${V}'", "[a\"`]]] N'a''b\\'"],
  ['oracle', "q'[it's ${V}]' || '${V}'", "q'[it's a'b\\]' || 'a''b\\'"],
])('%s: %j', (engine, template, sql) => {
  expect(substituteSql(template, engine, lookup)).toBe(sql);
});

test.each([
  ['postgres', '$$${D}$$'],
  ['oracle', "q'[${B}]'"],
] as const)('%s: a value that would end the literal %s is refused', (engine, template) => {
  expect(() => substituteSql(template, engine, lookup)).toThrow('would end the literal');
});

test('PostgreSQL reads every value back unchanged from each kind of literal', async () => {
  const database = new PGlite();
  onTestFinished(() => database.close());
  const pieces = ["'", '\\', '"', '--', '/*', '\n', '$$', '${V}', 'é'];
  const template = "SELECT '${V}' AS plain, /* ' */ E'${V}' AS escaped, U&'${V}' AS unicode, $q$${V}$q$ AS dollar";
  for (const V of pieces.flatMap((first) => pieces.map((second) => first + second))) {
    const { rows } = await database.query(substituteSql(template, 'postgres', lookupIn({ V })));
    expect(rows).toEqual([{ plain: V, escaped: V, unicode: V, dollar: V }]);
  }
});
