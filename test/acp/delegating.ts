import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect } from 'vitest'
import { treeOf } from '../../src/protocol/ids'
import { isAlive } from '../../src/system/processes'
import { testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { call } from '../support/model-server'
import { needs } from '../support/needs'

/** The entry for a Node script. Vitest may itself be running on the Node inside Electron. */
export const nodeAgent = (args, env) => ({
  command: process.execPath,
  args,
  env: { ELECTRON_RUN_AS_NODE: '1', ...env },
})

/** A model that hands the person's message to this agent as its task, and then repeats what came back. */
export const delegateTo = (agent) => (request) =>
  request.turn ? request.last : call('subagent', { agent, label: 'guest', task: request.first.split('\n').at(-1) })

/** An app with the mock agent configured as `mock`. */
export async function openWithMock({ flags = [], config = {}, entry = {}, env = {} } = {}) {
  const world = await testWorld({ script: delegateTo('mock') })
  const log = join(world.root, 'mock.log')
  const mock = nodeAgent([fileURLToPath(new URL('./mock-agent.mjs', import.meta.url)), ...flags], {
    MOCK_LOG: log,
    ...entry.env,
  })
  world.writeConfig({ acp: { mock: { ...mock, ...entry, env: mock.env } }, ...config })
  Object.assign(world.env, env)
  const app = await connect(world)
  const logged = (event) =>
    (existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : [])
      .map((line) => JSON.parse(line))
      .filter((line) => line.event === event)
  return {
    ...app,
    world,
    logged,
    /** Has the mock act out these steps as a child. */
    async act(steps, options = {}) {
      const root = await app.start(JSON.stringify(steps), options)
      return { root, child: `${root}/s1` }
    },
    request: (root, after?) => app.untilTree(root, ({ requests }) => requests.find((open) => open.id !== after?.id)),
    /** The child's latest report, once the whole tree has ended. */
    async report(child) {
      await app.untilTree(treeOf(child), ({ settled, requests }) => settled && !requests.length)
      return (await app.call('reports', { run: child })).at(-1)
    },
    expectAllGone: () =>
      expect.poll(() => [...logged('start'), ...logged('spawn')].filter(({ pid }) => isRunning(pid))).toEqual([]),
  }
}

/** In a container, nobody may reap an orphan. */
function isRunning(pid) {
  try {
    return isAlive(pid) && (!needs.proc || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8')))
  } catch {
    return false
  }
}
