import { expect, test } from 'vitest';
import { sourceSettings } from '../../../src/commands/init/source-settings.ts';

test('a remote host needs --tls, and the refusal names that flag', () => {
  const source = { url: 'mysql://reader@db.invalid/shop' };
  expect(() => sourceSettings({ source })).toThrow('Add `--tls verify-full`');
  expect(sourceSettings({ source, tls: 'verify-full' })).toMatchObject({
    engine: 'mysql',
    tls: { mode: 'verify-full' },
  });
});
