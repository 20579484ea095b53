import { fork, spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { text as readText } from 'node:stream/consumers'
import { launcherPath, outDir } from '../../support/paths'
import { createWorld } from '../../support/world'
import { now } from './figures'

/** Nothing is compacted, paused or asked, so every benchmark does the work that it names. */
const MODEL = { contextWindow: 50_000_000 }
const LIMITS = { maxRunning: 128, maxPerMessage: 0, budgetUsd: 0, budgetTokens: 0 }

async function startModel() {
  const child = fork(join(import.meta.dirname, 'model-server.js'))
  const url = `http://127.0.0.1:${(await once(child, 'message'))[0]}`
  const control = async (name, input = {}) =>
    (await fetch(`${url}/${name}`, { method: 'POST', body: JSON.stringify(input) })).json()
  return { url, control, close: () => child.disconnect() }
}

/**
 * Runs `play` in a scratch world whose model is the lean server, and then clears everything away. It fails if any tool
 * call did, since the figures would then be those of a refusal.
 */
export async function inScene(play, { files = {}, config = {} } = {}) {
  const model = await startModel()
  const world = await createWorld({ files })
  const provider = { ...world.server.provider('anthropic-messages', MODEL), baseUrl: model.url }
  world.writeConfig({ providers: { local: provider }, subagents: LIMITS, ...config })
  const closers = [model.close, world.close]
  const scene = {
    ...world,
    provider,
    onClose: (close) => closers.push(close),
    /**
     * Scripts a run: one whose message is `text` gets these replies in turn, and after them "Done." A reply has `text` or
     * `calls`, or it never ends: `hang` is silent, and `perSecond` streams that many deltas.
     */
    async cue(...replies) {
      const id = await model.control('cue', { replies })
      return {
        text: `Carry on with the work. [cue ${id}]`,
        /** Resolves, once there are `count`, to `{at, endedAt, bytes, result}` for each request. */
        requests: (count = 1, { ended = false } = {}) => model.control('requests', { id, count, ended }),
        /** Forgets the requests so far, and answers later ones with other replies. */
        rewrite: (...others) => model.control('cue', { id, replies: others }),
      }
    },
  }
  try {
    const result = await play(scene)
    const [error] = await model.control('toolErrors')
    if (error) throw new Error(`A tool call failed: ${error}`)
    return result
  } finally {
    for (const close of closers.toReversed()) await close()
  }
}

/** Starts the built command in the scene's project. `done` resolves to its stdout, and rejects unless it exits with 0. */
export function startCli({ project, env }, ...args) {
  const began = now()
  const child = spawn(process.execPath, [launcherPath, ...args], {
    cwd: project,
    env: { ...env, OFFSHOOT_OUT: outDir, ELECTRON_RUN_AS_NODE: '1' },
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  const ending = Promise.all([readText(child.stdout), readText(child.stderr), once(child, 'close')])
  const done = ending.then(([stdout, stderr, [code]]) => {
    if (code !== 0) throw new Error(`offshoot ${args[0]} exited with ${code}: ${stderr.slice(-2000)}`)
    return stdout
  })
  return { pid: child.pid, began, done }
}

/** A reply that starts `size` children, each following `cue`. */
export function fanOut(size, cue, fields = {}) {
  const tasks = Array.from({ length: size }, (_, index) => ({ label: `part-${index}`, task: cue.text }))
  return { calls: [{ name: 'subagent', input: { tasks, ...fields } }] }
}
