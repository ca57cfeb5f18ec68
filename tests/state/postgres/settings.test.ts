import { expect, test } from 'vitest';
import { readLeaseTtl, readServer } from '../../../src/state/postgres/settings.ts';

// Nothing here connects.
test.each([
  ['postgresql://me:localhost@db.invalid/state', true],
  ['postgresql://me:x@localhost@db.invalid/localhost', true],
  ['postgresql://me@localhost/state?host=db.invalid', true],
  ['postgresql://me@localhost,db.invalid/state', true],
  ['postgresql://me@db.invalid/state?sslmode=prefer', true],
  ['postgresql://me@db.invalid/state?sslmode=require', false],
  ['postgresql://me@localhost/state', false],
  ['postgresql://me@[::1]/state', false],
  ['postgresql:///state?host=/run/postgresql', false],
])('H-101 %s warns of plaintext: %s', (url, warns) => {
  const logged: string[] = [];
  readServer(url, (level, message) => logged.push(`${level} ${message}`));
  expect(logged).toEqual(warns ? [expect.stringMatching(/^warn [^@]*plaintext[^@]*$/)] : []);
});

test.each(['postgresql://me@localhost/state?sslmode=requir', 'postgresql://me@localhost:port/state'])(
  '%s is refused',
  (url) => {
    expect(() => readServer(url, () => {})).toThrow(/RIVET_STATE_URL/);
  },
);

test.each(['0', '-1', '1.5', 'soon', '1e9'])('RIVET_STATE_LEASE_TTL_S=%s is refused', (text) => {
  expect(() => readLeaseTtl(text)).toThrow(/whole number of seconds/);
});

test('H-097 a lease lasts 30 seconds by default', () => {
  expect([undefined, '', '5'].map(readLeaseTtl)).toEqual([30, 30, 5]);
});
