// Every npm script but `start`. Each task sets up what it needs, and the first failure ends the run with its code.
import { openSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { ALL_SIDES, build, ensureBuilt } from './bundles.js'
import { ensureDependencies } from './dependencies.js'
import { ensureElectron } from './electron.js'
import { runOnEngineNode } from './engine-node.js'
import { appPath, outDir, root } from './paths.js'
import { hasDisplay, isRoot } from './platform.js'
import { binOf, fail, foreground, say } from './processes.js'
import { ensureSystemPackages } from './system-packages.js'

const tool = (packageName, command) => [process.execPath, binOf(packageName, command)]

async function must(running) {
  const exitCode = await running
  if (exitCode !== 0) process.exit(exitCode)
}

async function ready(sides, needs, wanted) {
  ensureSystemPackages({ required: ['electron', ...needs], wanted })
  const electron = await ensureElectron()
  ensureBuilt(sides)
  return electron
}

const runVitest = (args) => runOnEngineNode([binOf('vitest'), 'run', ...args])

function runPlaywright(args, options) {
  const display = hasDisplay ? [] : ['xvfb-run', '--auto-servernum', '--server-args=-screen 0 1920x1200x24']
  return foreground([...display, ...tool('@playwright/test', 'playwright'), 'test', ...args], options)
}

async function vitest(args) {
  await ready(['node'], ['sandbox', 'pullRequests'])
  await must(runVitest(args))
}

/** Side by side, so that each suite uses the time in which the other waits. The window's report comes last. */
async function bothSuites(withSlow) {
  const report = join(outDir, 'window-tests.log')
  const file = openSync(report, 'w')
  const [unit, e2e] = await Promise.all([
    runVitest(withSlow ? [] : ['--testNamePattern', '^(?!.*@slow)']),
    runPlaywright(['--workers=1', ...(withSlow ? [] : ['--grep-invert', '@slow'])], { stdio: ['ignore', file, file] }),
  ])
  process.stdout.write(readFileSync(report))
  return unit || e2e
}

const e2eNeeds = ['sandbox', 'pullRequests', ...(hasDisplay ? [] : ['virtualDisplay'])]

const tasks = {
  setup: () => ready(ALL_SIDES, e2eNeeds, ['browser']),

  build: (sides) => build(sides.length > 0 ? sides : ALL_SIDES),

  async package(args) {
    const electron = await ready(ALL_SIDES, [])
    await (await import('./package/index.js')).makePackages(electron, args)
  },

  async packageTest(args) {
    await tasks.package([])
    await tasks.e2e(['--config', 'test/package/playwright.config.ts', ...args])
  },

  async dev(args) {
    if (!hasDisplay)
      fail('there is no display to open the window on. `npm start -- --help` shows the terminal commands.')
    const env = { ...process.env, ELECTRON_EXEC_PATH: await ready([], []), ELECTRON_RUN_AS_NODE: undefined }
    const options = ['--watch', '--entry', appPath, ...(isRoot ? ['--noSandbox'] : [])]
    await must(foreground([...tool('electron-vite'), 'dev', ...options, ...args], { env }))
  },

  async lint(args) {
    await must(foreground([...tool('@biomejs/biome', 'biome'), 'check', '--error-on-warnings', ...args]))
    const faults = (await import('./layers.js')).layerFaults(join(root, 'src'))
    if (faults.length) fail(faults.map(({ file, problem }) => `src/${file} ${problem}.`).join('\n'))
  },

  typecheck: () => must(foreground([...tool('typescript', 'tsc'), '--build'])),

  knip: (args) => must(foreground([...tool('knip'), ...args])),

  unit: vitest,

  async peers(args) {
    await ready(ALL_SIDES, [], ['desktopServices'])
    await vitest(['--mode', 'peers', ...args])
  },

  /** The only task that reaches a hosted model, and so the only one that costs money. */
  providers: (args) => vitest(['--mode', 'providers', '--reporter', 'verbose', ...args]),

  /** Takes the number of kills and the first tree's seed. */
  chaos([kills = '500', seed = '1']) {
    Object.assign(process.env, { CHAOS_KILLS: kills, CHAOS_SEED: seed })
    return vitest(['test/chaos'])
  },

  async e2e(args) {
    await tasks.setup()
    await must(runPlaywright(args))
  },

  async test(args) {
    if (args.some((arg) => arg !== '--all'))
      fail('`npm test` takes only `--all`. To choose files, use `npm run test:unit` or `test:e2e`.', 2)
    for (const name of ['setup', 'lint', 'typecheck', 'knip']) {
      say(name)
      await tasks[name]([])
    }
    say('unit and e2e')
    process.exitCode = await bothSuites(args.includes('--all'))
  },
}

const [name, ...args] = process.argv.slice(2)
ensureDependencies()
await tasks[name](args)
