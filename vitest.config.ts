import { availableParallelism } from 'node:os';
import { configDefaults, defineConfig } from 'vitest/config';

export default defineConfig(({ mode }) => ({
  test: {
    include: ['tests/**/*.test.ts'],
    exclude: [...configDefaults.exclude, ...(mode === 'full' ? [] : ['**/*.full.test.ts'])],
    env: mode === 'full' ? { RIVET_TEST_FULL: '1' } : {},
    globalSetup: ['tests/stand/global-setup.ts'],
    runner: 'tests/stand/skipping-runner.ts',
    // Tests often wait, for a throttle, a lease or a server, so there is one worker more than there are cores.
    maxWorkers: availableParallelism() + 1,
    // These only end a hang, and the first use of a server may have to install it.
    testTimeout: 180_000,
    hookTimeout: 300_000,
  },
}));
