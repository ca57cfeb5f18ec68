import { expect, test } from 'vitest';
import { withKeys } from '../../../src/commands/plan/annotate-waves.ts';

const keys = [{ wave: '1' }, { wave: '2' }];

test.for([
  ['a value, before its comment', '- name: a\n  wave: "9" # why\n', '- name: a\n  wave: 1 # why\n'],
  ['an empty value', '- name: a\n  wave: # why\n', '- name: a\n  wave: 1 # why\n'],
  ['a last line with no end', '-   name: a', '-   name: a\n    wave: 1'],
  ['a name in a block scalar', '- name: >-\n    a\n  table: t\n', '- name: >-\n    a\n  wave: 1\n  table: t\n'],
  ['a flow map', '- {name: a, table: t}\n', '- {name: a, wave: 1, table: t}\n'],
  ['JSON', '- {"name": "a"}\n', '- {"name": "a", "wave": 1}\n'],
  [
    'a merged export',
    '- &a\n  name: a\n- <<: *a\n  name: b\n',
    '- &a\n  name: a\n  wave: 1\n- <<: *a\n  name: b\n  wave: 2\n',
  ],
  [
    'an aliased wave',
    '- {name: a, wave: &w 5}\n- {name: b, wave: *w}',
    '- {name: a, wave: &w 1}\n- {name: b, wave: 2}',
  ],
])('the wave is set in %s', ([, before, after]) => {
  expect(withKeys(`exports:\n${before}`, keys)).toBe(`exports:\n${after}`);
});

test('an edit that would reach another key is not made', () => {
  expect(withKeys('exports:\n- {name: a, wave: &n 5, parallel: *n}', keys)).toBeUndefined();
});
