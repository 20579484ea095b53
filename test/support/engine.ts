import { onTestFinished } from 'vitest'
import { openEngine } from '../../src/engine/app/engine'
import { hostPath } from './paths'
import { createWorld } from './world'

/** An engine on the world's home, with the calls that most tests need. It is closed with the test. */
export async function connect(world, options = {}) {
  const engine = await openEngine({ env: world.env, hostPath, warm: false, ...options })
  onTestFinished(() => engine.close())

  /** Resolves with the first truthy result of `look`, which runs now and after every change. */
  const until = (look) =>
    new Promise((resolve, reject) => {
      const check = () =>
        Promise.resolve(look()).then((value) => {
          if (!value) return
          unsubscribe()
          resolve(value)
        }, reject)
      const unsubscribe = engine.subscribe(check)
      check()
    })
  const tree = (run) => engine.call('tree', { run })

  return {
    engine,
    call: engine.call,
    until,
    tree,
    start: (text = 'go', rest = {}) => engine.call('start', { project: world.project, text, ...rest }),
    /** The first truthy result of `pick` on the tree. */
    untilTree: (run, pick) => until(async () => pick(await tree(run))),
    /** The tree, once nothing in it moves without the person. */
    settled: (run) => until(async () => tree(run).then((view) => view.settled && view)),
    history: async (run) =>
      (await engine.call('transcript', { run, limit: 10_000 })).messages.map((row) => row.message),
    answer: (request, answer) => engine.call('answer', { run: request.run, request: request.id, answer }),
  }
}

/** A world, closed with the test, and an engine on it. */
export async function openApp(options = {}) {
  const world = await createWorld(options)
  onTestFinished(() => world.close())
  return { world, server: world.server, ...(await connect(world)) }
}
