// `npm run bench [-- NAME…]`: runs each `NAME.bench.ts` in a process of its own, and ends with a Markdown table.
// BENCH_REPEATS sets how many samples a median is taken over.
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { ALL_SIDES, ensureBuilt } from '../../build/bundles.js'
import { ensureDependencies } from '../../build/dependencies.js'
import { ensureElectron } from '../../build/electron.js'
import { outDir, root } from '../../build/paths.js'
import { hasDisplay } from '../../build/platform.js'
import { fail, foreground, say } from '../../build/processes.js'
import { ensureSystemPackages } from '../../build/system-packages.js'

const SUFFIX = '.bench.ts'
const PASSED_ON = [
  'PATH',
  'DISPLAY',
  'XAUTHORITY',
  'OFFSHOOT_OUT',
  'ELECTRON_OVERRIDE_DIST_PATH',
  'BENCH_REPEATS',
  'BENCH_SCALE',
]
const GIVE_UP_MS = 300_000
const bundles = join(outDir, 'benchmarks')

function chosen(names) {
  const known = readdirSync(import.meta.dirname)
    .filter((file) => file.endsWith(SUFFIX))
    .map((file) => file.slice(0, -SUFFIX.length))
  const unknown = names.find((name) => !known.includes(name))
  if (unknown) fail(`there is no benchmark "${unknown}". There are: ${known.join(', ')}.`, 2)
  return names.length > 0 ? names : known
}

/** The engine's source needs a bundler, for the prompts and the schema that it imports as text. */
async function bundle(names) {
  const { build } = await import('vite')
  const { dependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
  const entries = ['model-server.ts', ...names.map((name) => name + SUFFIX)]
  await build({
    configFile: false,
    root,
    logLevel: 'warn',
    ssr: {
      noExternal: true,
      external: [...Object.keys(dependencies), '@playwright/test', '@axe-core/playwright'],
      resolve: { mainFields: ['module', 'main'] },
    },
    build: {
      ssr: true,
      outDir: bundles,
      rolldownOptions: {
        input: entries.map((file) => join(import.meta.dirname, file)),
        // It finds the checkout from where it lies.
        external: (id) => id === join(root, 'build/paths.js'),
        makeAbsoluteExternalsRelative: false,
        output: { chunkFileNames: '[name]-[hash].js' },
      },
    },
  })
}

/** Runs on the Node inside Electron, as the window's engine does. Resolves to the rows of the table. */
async function run(electron, name) {
  const home = mkdtempSync(join(tmpdir(), 'offshoot-bench-'))
  const results = join(home, 'results.md')
  writeFileSync(results, '')
  const passedOn = Object.fromEntries(PASSED_ON.map((variable) => [variable, process.env[variable]]))
  const env = { ...passedOn, HOME: home, ELECTRON_RUN_AS_NODE: '1', BENCH_RESULTS: results }
  const began = Date.now()
  say(name)
  const exitCode = await foreground([electron, join(bundles, `${name}.bench.js`)], { env, timeout: GIVE_UP_MS })
  say(`${name} took ${Math.round((Date.now() - began) / 1000)} s`)
  const rows = readFileSync(results, 'utf8')
  rmSync(home, { recursive: true, force: true })
  if (exitCode === 0) return rows
  // Interrupted by the person.
  if (exitCode === 130) process.exit(exitCode)
  process.exitCode = 1
  return `${rows}| ${name} | | | failed to run |\n`
}

if (process.platform !== 'linux') fail('the benchmarks read CPU time and memory from /proc, so they need Linux.')
const names = chosen(process.argv.slice(2))
ensureDependencies()
ensureSystemPackages({ required: ['electron', 'sandbox', ...(hasDisplay ? [] : ['virtualDisplay'])] })
if (!hasDisplay) {
  const display = ['xvfb-run', '--auto-servernum', '--server-args=-screen 0 1920x1200x24']
  process.exit(await foreground([...display, process.execPath, import.meta.filename, ...names]))
}
const electron = await ensureElectron()
ensureBuilt(ALL_SIDES)
await bundle(names)
let table = '| Measure | Figure | Target | Result |\n|---|--:|---|---|\n'
for (const name of names) table += await run(electron, name)
process.stdout.write(`\n${table}`)
