import { expect, test } from 'vitest';
import { schemaFingerprint, xxh3 } from '../../src/columns/fingerprint.ts';
import { metaColumns } from '../../src/columns/meta-columns.ts';
import { decimal, fieldOf, timestamp } from './generated.ts';

test('xxh3 gives the reference digest of no bytes', () => {
  expect(xxh3(new Uint8Array())).toBe('xxh3:2d06800538d394c2');
});

test('the fingerprint covers the data columns in Arrow notation, in the byte order of their names', () => {
  const data = [
    fieldOf({ kind: 'uuid' }, 'ref'),
    fieldOf(decimal(18, 2), 'amount'),
    fieldOf(timestamp('us', true), 'Seen'),
    fieldOf({ kind: 'json' }, 'doc'),
  ];
  const { fields } = metaColumns(data, { exportedAt: true, rowHash: true }, 0);
  const lines =
    'Seen\tTimestamp(Microsecond, Some("UTC"))\namount\tDecimal128(18, 2)\ndoc\tUtf8\nref\tFixedSizeBinary(16)\n';
  expect(schemaFingerprint(fields)).toBe(xxh3(lines));
});
