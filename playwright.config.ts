import { join } from 'node:path'
import { defineConfig } from '@playwright/test'
import { outDir } from './build/paths.js'

export default defineConfig({
  testDir: 'test/e2e',
  testMatch: '*.spec.ts',
  outputDir: join(outDir, 'test-results'),
  workers: 2,
  timeout: 90_000,
  expect: { timeout: 15_000 },
  forbidOnly: Boolean(process.env.CI),
  reporter: 'list',
})
