import { setImmediate } from 'node:timers/promises'
import { onTestFinished } from 'vitest'
import { runKey } from '../../src/protocol/ids'
import { connect } from '../support/engine'
import { call } from '../support/model-server'
import { createWorld } from '../support/world'

/** The first line that a run was given, which a compaction keeps only for children. The conversation's is `go`. */
export function taskOf({ first, system }) {
  if (system.startsWith('You write the summary')) return 'summarize'
  if (!first.includes('Your earlier context was replaced')) return first.split('</offshoot>')[1].trim().split('\n')[0]
  return first.match(/Your assignment was:\n<\/offshoot>\n(.*)/)?.[1] ?? 'go'
}

export const asksForSummary = (request) => request.last.includes('will be replaced by a summary')
export const count = (text, part) => text.split(part).length - 1
export const tasks = (...list) => list.map((task) => (typeof task === 'string' ? { task } : task))
export const statuses = ({ runs }) => runs.map((run) => run.status)
export const reportsIn = (text) => text.match(/<report>[\s\S]*?<\/report>/g) ?? []

/** A stream that sends `before`, and stays open until `wait` resolves. */
export async function* heldStream(before, wait, after = '') {
  yield before
  await wait
  if (after) yield after
}

/** One agent's model, played by the test: each of its requests stays open until the test replies. */
class Actor {
  #held = Promise.withResolvers()
  #current

  receive(request) {
    const { promise, resolve } = Promise.withResolvers()
    this.#drop()
    const held = { request, resolve }
    this.#current = held
    this.#held.resolve(held)
    request.closed.then(() => this.#current === held && this.#drop())
    return promise
  }

  /** Its open request, once there is one. */
  async asked() {
    return (await this.#held.promise).request
  }

  async reply(reply) {
    const { resolve } = await this.#held.promise
    this.#drop()
    resolve(reply)
  }

  /** Calls a tool, and gives the result as the model gets it. */
  async use(name, input) {
    await this.reply(call(name, input))
    return (await this.asked()).results[0]
  }

  #drop() {
    if (this.#current) this.#held = Promise.withResolvers()
    this.#current = undefined
  }
}

/**
 * Starts a conversation with the message `go` on a real engine. A run is known by the first word of its task. It plays its
 * entry in `parts` (a reply, a function of the request, or a list of those by turn), or else waits for `actor(word)`. The task
 * `say X` answers X. `providers` makes further providers from the server, and `prepare` runs before the engine opens.
 */
export async function stage({ parts = {}, config = {}, providers, prepare, start, ...options } = {}) {
  const actors = new Map()
  const actor = (name) => actors.get(name) ?? actors.set(name, new Actor()).get(name)
  const nameOf = (request) => taskOf(request).split(' ')[0]
  const script = (request) => {
    const name = nameOf(request)
    if (name === 'say') return taskOf(request).slice(4)
    // The engine commits a run's status one tick after it sends, and a test reads that status as soon as it is asked.
    if (!(name in parts)) return setImmediate().then(() => actor(name).receive(request))
    const steps = [parts[name]].flat()
    const step = steps[Math.min(request.turn, steps.length - 1)]
    return typeof step === 'function' ? step(request) : step
  }
  const world = await createWorld({ ...options, config, script })
  onTestFinished(() => world.close())
  const { server } = world
  if (providers) world.writeConfig({ ...config, providers: { local: server.provider(), ...providers(server) } })
  prepare?.(world)
  const app = await connect(world)
  const root = await app.start('go', start)
  const key = (id) => runKey(root, id)
  const find = ({ runs }, id) => runs.find((run) => run.id === id)
  return {
    ...app,
    world,
    server,
    root,
    key,
    actor,
    lead: actor('go'),
    requestsOf: (name) => server.requests.filter((request) => nameOf(request) === name),
    run: async (id) => find(await app.tree(root), id),
    reaches: (id, status) => app.untilTree(root, (tree) => find(tree, id)?.status === status && find(tree, id)),
    request: (kind) => app.untilTree(root, ({ requests }) => requests.find(({ ask }) => ask.kind === kind)),
    streams: (id) => app.until(async () => (await app.call('transcript', { run: key(id) })).streaming?.text),
    send: (id, text, rest = {}) => app.call('send', { run: key(id), text, ...rest }),
    limit: (name, value) => app.call('setSetting', { path: ['subagents', name], value }),
  }
}
