import { createHash } from 'node:crypto'
import { copyFileSync, existsSync, mkdirSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { MIGRATIONS } from '../../../src/engine/store/migrations'
import { STORE_FILE } from '../../../src/engine/store/open'
import { outDir } from '../../support/paths'
import { inScene } from './scene'
import { seed } from './seed'

const CONVERSATIONS = 5000
const PROJECTS = 12
const BATCH = 100
const YEAR_MS = 365 * 86_400_000
const CACHE = join(outDir, 'benchmark-store')
const SOURCES = import.meta.glob('./{history,seed,large-store}.ts', { query: '?raw', import: 'default', eager: true })

/** The two newest conversations in the large store. */
export const LONG = { label: 'The long one', messages: 10_000, children: 8, ending: 'The long one ends here.' }
export const SHORT = { label: 'The short one', messages: 20, ending: 'The short one ends here.' }

/** A year's use: on average 50 messages and 4 children, which is 100 messages in all. */
function shapeOf(index) {
  const project = join(CACHE, `project-${index % PROJECTS}`)
  const at = Math.round(Date.now() - YEAR_MS * (1 - index / CONVERSATIONS))
  const usual = { messages: [10, 20, 30, 60, 130][index % 5], children: [0, 0, 4, 12][index % 4] }
  return { ...([LONG, SHORT][CONVERSATIONS - 1 - index] ?? usual), project, at }
}

async function build(file) {
  console.error('  seeding the large store, once for this schema')
  rmSync(CACHE, { recursive: true, force: true })
  for (let index = 0; index < PROJECTS; index++) mkdirSync(shapeOf(index).project, { recursive: true })
  await inScene(async (scene) => {
    await seed(scene, async (add) => {
      for (let first = 0; first < CONVERSATIONS; first += BATCH)
        await Promise.all(Array.from({ length: BATCH }, (_, index) => add(shapeOf(first + index))))
    })
    const sqlite = new Sqlite(join(scene.home, STORE_FILE))
    // The ledger can only enter spending under today's date.
    sqlite.exec("UPDATE usage SET day = (SELECT date(updated_at / 1000, 'unixepoch') FROM runs WHERE key = run)")
    sqlite.close()
    copyFileSync(join(scene.home, STORE_FILE), `${file}.partial`)
  })
  renameSync(`${file}.partial`, file)
}

/** Gives a new scene a store of 5,000 conversations and over 500,000 messages, all indexed for search. */
export async function useLargeStore(scene) {
  const hash = createHash('sha256')
    .update(JSON.stringify([MIGRATIONS, SOURCES]))
    .digest('hex')
  const file = join(CACHE, `${hash.slice(0, 16)}.db`)
  if (!existsSync(file)) await build(file)
  copyFileSync(file, join(scene.home, STORE_FILE))
}
