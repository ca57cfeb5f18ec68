import { expect, test } from 'vitest';
import { redact, rememberSecret } from '../../src/errors/redact.ts';

test.each([
  ['at postgres://app:p/a?s#s@w:d@db/shop now', 'at postgres://app:***@db/shop now'],
  ['redis://:pw@h and mysql://u:pw@h:1/d', 'redis://:***@h and mysql://u:***@h:1/d'],
  ['postgres://me@corp:pw@h', 'postgres://me@corp:***@h'],
  ['postgres://h/d?password=p@s&s;w&sslmode=require', 'postgres://h/d?password=***&sslmode=require'],
  [`https://h/?${'x'.repeat(70)}_token=abc&a=1`, `https://h/?${'x'.repeat(70)}_token=***&a=1`],
  ['https://h/c?sv=1&sig=a%2Fb&X-Amz-Signature=f00', 'https://h/c?sv=1&sig=***&X-Amz-Signature=***'],
  ["host=h password='a b' user=u", 'host=h password=*** user=u'],
  ['Server=h;PWD={a;b};AccountKey=YQ==;User Id=u', 'Server=h;PWD=***;AccountKey=***;User Id=u'],
  [
    '{"url":"mysql://u:p"w@h","dsn":"password=x","to":"a@b"}',
    '{"url":"mysql://u:***@h","dsn":"password=***","to":"a@b"}',
  ],
])('H-009: %s is masked', (text, masked) => {
  expect(redact(text)).toBe(masked);
});

test.each([
  'postgres://app@localhost:5432/shop',
  'file:///data/a:b@c/date_key=2024-01-01/part.parquet',
  's3://bucket/12:00/a@b',
  'password authentication failed for user "app"',
])('%s holds no secret, and is left alone', (text) => {
  expect(redact(text)).toBe(text);
});

test.each([
  ['s3cr/t "x"', 'raw s3cr/t "x", url s3cr%2Ft%20%22x%22, json s3cr/t \\"x\\"', 'raw ***, url ***, json ***'],
  ['hunter2', 'hunter2, but not hunter22', '***, but not hunter22'],
  ['a-long-secret-value', 'xa-long-secret-valuex', 'x***x'],
])('the remembered secret %s is masked in each of its spellings', (secret, text, masked) => {
  rememberSecret(secret);
  expect(redact(text)).toBe(masked);
});

test('a secret that holds another is masked whole', () => {
  rememberSecret('inner-secret-1');
  rememberSecret('the-inner-secret-1-and-more');
  expect(redact('the-inner-secret-1-and-more')).toBe('***');
});

test.each(['', 'a', '1', 'postgres', 'RIVET', 'SOURCE'])(
  'the password %j leaves prose and codes readable',
  (secret) => {
    rememberSecret(secret);
    const message = '[RIVET_SOURCE_CONNECT_FAILED] a login as postgres failed 1 time';
    expect(redact(`${message} at postgres://u:${secret}@h`)).toBe(`${message} at postgres://u:***@h`);
  },
);

// Quadratic masking would need hours for any of these, so finishing at all is the proof.
test.each<[string, number]>([
  ['a', 16],
  ['a://b:', 16],
  ['://@', 16],
  ['; ', 0.5],
  ['token', 2],
  ['pwd={', 2],
  ['pwd=a&', 2],
  ['a://b" ', 2],
])('H-010: a secret is found after %j repeated for %d MiB', (piece, mebibytes) => {
  const noise = piece.repeat((mebibytes * 2 ** 20) / piece.length);
  expect(redact(`${noise}} mysql://u:pw@h`).slice(-16)).toBe(' mysql://u:***@h');
});
