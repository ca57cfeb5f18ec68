import { expect, test } from 'vitest';
import { cutPage } from '../../src/plan/pages.ts';

// No engine that we read prints a key less exactly than it stores it, so the probe is scripted.
test('H-034: a page that ends on the key it started after is refused', async () => {
  const terms = [{ column: 'k' }];
  const pages = {
    kind: 'pages' as const,
    folder: '',
    where: [],
    orderBy: terms,
    terms,
    after: ['0.1'],
    last: ['9'],
    size: 1,
  };
  await expect(cutPage(pages, async () => ['0.1'])).rejects.toMatchObject({
    code: 'RIVET_SOURCE_KEYSET_KEY_COARSE',
    exitCode: 5,
  });
});
