import { expect, test } from 'vitest';
import { knownKeys, knownName } from '../../../src/sources/reach/known-hosts.ts';

test.each([
  ['gate.example.com', 22, ['trusted']],
  ['gate.example.com', 2222, []],
  ['[gate.example.com]:2222', 2222, ['trusted']],
  ['[gate.example.com]:2222', 22, []],
  ['other,GATE.example.com', 22, ['trusted']],
  ['*.example.com', 22, ['trusted']],
  ['[*.example.com]:22??', 2222, ['trusted']],
  ['gat?.example.com', 22, ['trusted']],
  ['gate.example', 22, []],
  ['gat..example.com', 22, []],
  ['*.example.com,!gate.*', 22, []],
  ['!other', 22, []],
  ['@revoked *', 2222, ['revoked']],
  ['@cert-authority *', 22, []],
  ['# gate.example.com', 22, []],
  ['#,gate.example.com', 22, []],
])('the entry %s, on port %i, gives %j', (hosts, port, expected) => {
  const keys = knownKeys(`\n  ${hosts}\tssh-ed25519 AAAA a comment\n`, knownName('Gate.example.com', port));
  expect(keys.map(({ revoked }) => (revoked ? 'revoked' : 'trusted'))).toEqual(expected);
});
