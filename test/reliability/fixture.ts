import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { taskOf } from '../delegation/stage'
import { testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { call } from '../support/model-server'
import { replaceInStore, storeOf, withSqlite } from './store-file'

export const FIXTURE_PROJECT = '/fixture/project'
export const fixtureOf = (format) => join(import.meta.dirname, `fixtures/format-${format}.db`)

const steps = [
  { id: 'first', task: 'find' },
  { id: 'second', task: 'ask', needs: ['first'] },
]
const PARTS = {
  go: {
    calls: [
      { name: 'subagent', input: { task: 'find' } },
      { name: 'workflow', input: { name: 'pair', steps } },
    ],
  },
  find: call('write', { path: 'notes.txt', content: 'notes' }),
  ask: call('ask_user', { question: 'Which colour?' }),
}

export const script = (request) => (request.turn ? `marmalade ${request.last}` : PARTS[taskOf(request)])

/** Saves the store of a tree that was closed with a child finished, a workflow half done and a question open. */
export async function writeFixture(format) {
  const world = await testWorld({ script, config: { mode: 'full' } })
  const app = await connect(world)
  await app.settled(await app.start())
  await app.engine.close()
  // Nothing of the machine that made it.
  replaceInStore(storeOf(world), world.root, '/fixture')
  withSqlite(storeOf(world), (sqlite) => {
    rmSync(fixtureOf(format), { force: true })
    sqlite.pragma('journal_mode = DELETE')
    sqlite.pragma('page_size = 512')
    sqlite.prepare('VACUUM INTO ?').run(fixtureOf(format))
  })
}
