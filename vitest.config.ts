import { defineConfig } from 'vitest/config'

export default defineConfig(({ mode }) => ({
  test: {
    // Peers are other people's programs, which `npm test` does not install.
    include: mode === 'peers' ? ['test/peers/*.test.ts'] : ['test/**/*.test.ts', '!test/peers/**'],
    maxWorkers: 2,
    testTimeout: 30_000,
    hookTimeout: 30_000,
    // Under the default of one second, a busy machine fails tests that are right.
    expect: { poll: { timeout: 15_000 } },
  },
}))
