import { openEngine } from '../../../src/engine/app/engine'
import { hostPath } from '../../support/paths'

/** An engine in this process, as the window has one. It closes with the scene, if not before. */
export async function engineIn(scene) {
  const engine = await openEngine({ env: scene.env, hostPath })
  scene.onClose(engine.close)

  /** Resolves to the tree's runs once it rests, and rejects unless all of them completed. */
  async function completed(run) {
    // Asking for no runs keeps the waiting from weighing on what is measured.
    const rests = async () => (await engine.call('tree', { run, since: Number.MAX_SAFE_INTEGER })).settled
    await new Promise((resolve, reject) => {
      const look = () => rests().then((settled) => settled && resolve(unsubscribe()), reject)
      const unsubscribe = engine.subscribe(look)
      look()
    })
    const { runs } = await engine.call('tree', { run })
    const odd = runs.find(({ status }) => status !== 'completed')
    if (odd) throw new Error(`${odd.label} is ${odd.status}: ${odd.reason ?? odd.activity}`)
    return runs
  }

  const start = (cue, fields = {}) => engine.call('start', { project: scene.project, text: cue.text, ...fields })
  /** Plays a new conversation to its end. Resolves to its runs, itself first. */
  const play = async (cue, fields?) => completed(await start(cue, fields))
  return { call: engine.call, close: engine.close, completed, start, play }
}
