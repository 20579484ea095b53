import { createHash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { outDir, root } from './paths.js'
import { attempt, binOf, fail, say } from './processes.js'

const SHARED_INPUTS = ['package.json', 'package-lock.json', 'electron.vite.config.ts', 'resources', 'src/protocol']

/** The halves of the build: electron-vite's targets for each, and what they are made from. */
const SIDES = {
  node: {
    targets: ['main'],
    inputs: [
      'build/host-entry.js',
      'src/system',
      'src/workspace',
      'src/engine',
      'src/host',
      'src/remote',
      'src/cli',
      'src/main',
    ],
  },
  window: { targets: ['preload', 'renderer'], inputs: ['src/preload', 'src/renderer'] },
}

export const ALL_SIDES = Object.keys(SIDES)

function describe(path) {
  const stats = statSync(path, { throwIfNoEntry: false })
  if (stats?.isDirectory()) return readdirSync(path).flatMap((name) => describe(join(path, name)))
  return [`${path} ${stats?.size} ${stats?.mtimeMs}`]
}

function fingerprint(side) {
  const files = [...SHARED_INPUTS, ...SIDES[side].inputs].flatMap((input) => describe(join(root, input)))
  return createHash('sha256').update(files.join('\n')).digest('hex')
}

/** Stamps sit among the output, so that any other build, such as `npm run dev`, erases them. */
const stampsOf = (side) => SIDES[side].targets.map((target) => join(outDir, target, '.inputs'))

function isFresh(side) {
  const current = fingerprint(side)
  return stampsOf(side).every((stamp) => existsSync(stamp) && readFileSync(stamp, 'utf8') === current)
}

export function build(sides) {
  for (const side of sides) {
    if (!ALL_SIDES.includes(side))
      fail(`cannot build "${side}". Name ${ALL_SIDES.join(' or ')}, or nothing for both.`, 2)
    say(`building the ${side} side`)
    // Taken first, so that an edit made during the build leaves it stale.
    const inputs = fingerprint(side)
    const command = [process.execPath, binOf('electron-vite'), 'build', '--logLevel=warn', '--ignoreConfigWarning']
    const env = { ...process.env, OFFSHOOT_TARGETS: SIDES[side].targets.join() }
    if (!attempt(command, { env })) fail('the build failed; the cause is above.')
    for (const stamp of stampsOf(side)) writeFileSync(stamp, inputs)
  }
}

export function ensureBuilt(sides) {
  build(sides.filter((side) => !isFresh(side)))
}
