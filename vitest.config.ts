import { readdirSync, readFileSync } from 'node:fs'
import { defineConfig } from 'vitest/config'

export default defineConfig(({ mode }) => {
  // Peers are other people's programs, which `npm test` does not install.
  const all = readdirSync('test', { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.test.ts'))
    .map((file) => `test/${file.replaceAll('\\', '/')}`)
  // The tests of hosted providers are rehearsed among them, and reach the real ones only in a mode of their own.
  const live = mode === 'providers'
  const files = all.filter((file) =>
    live ? file.startsWith('test/providers/') : /^test\/(peers|providers)\//.test(file) === (mode === 'peers'),
  )
  // Files share a process, so that each need not load the engine again. Not those that fake clocks, modules or variables, nor
  // those whose common scene is made when it is imported.
  const alone = files.filter(
    (file) => file.startsWith('test/permissions/') || /\bvi\.(?!wait|fn)/.test(readFileSync(file, 'utf8')),
  )
  return {
    test: {
      projects: [
        { extends: true, test: { name: 'alone', include: alone, provide: { live } } },
        { extends: true, test: { name: 'shared', include: files, exclude: alone, isolate: false, provide: { live } } },
      ],
      maxWorkers: 2,
      // The first test of each process also loads the engine.
      testTimeout: 60_000,
      hookTimeout: 30_000,
      // Under the default of one second, a busy machine fails tests that are right.
      expect: { poll: { timeout: 15_000 } },
    },
  }
})
