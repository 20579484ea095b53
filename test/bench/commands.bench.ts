// A call's time runs from the reply that makes it to the request that carries its result. Commands are tracked for undo.
import { call } from '../support/model-server'
import { engineIn } from './harness/engine'
import { count, gaps, REPEATS, report } from './harness/figures'
import { inRepository, REPOSITORY_SIZES } from './harness/repository'

const APPEND = call('bash', { command: 'echo needle | tee -a log.txt' })
const CALLS = [
  ['grep', 'ask', call('grep', { pattern: 'const needle' })],
  ['A tracked command', 'full', APPEND],
  ['A sandboxed, tracked command', 'auto', APPEND],
]

for (const size of REPOSITORY_SIZES) {
  await inRepository(size, async (scene) => {
    const engine = await engineIn(scene)
    for (const [title, mode, reply] of CALLS) {
      const cue = await scene.cue(...Array(REPEATS + 1).fill(reply))
      await engine.play(cue, { mode })
      const requests = await cue.requests()
      const { result } = requests.at(-1)
      if (!result.includes('needle')) throw new Error(`${title} gave ${result}`)
      const [first, ...later] = gaps(requests)
      report(`${title} in ${count(size)} files: the first`, first, 'ms')
      report(`${title} in ${count(size)} files: later ones`, later, 'ms')
    }
  })
}
