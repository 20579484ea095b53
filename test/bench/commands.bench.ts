// A call's time runs from the reply that makes it to the request that carries its result. Commands are tracked for undo.
import { call } from '../support/model-server'
import { engineIn } from './harness/engine'
import { count, gaps, REPEATS, report } from './harness/figures'
import { inRepository, REPOSITORY_SIZES } from './harness/repository'

// Each turn's call differs, or the run would be stopped for repeating itself.
const APPEND = (turn) => call('bash', { command: `echo needle ${turn} | tee -a log.txt` })
const CALLS = [
  ['grep', 'ask', (turn) => call('grep', { pattern: 'const needle', path: `.${'/'.repeat(turn)}` })],
  ['A tracked command', 'full', APPEND],
  ['A sandboxed, tracked command', 'auto', APPEND],
]

for (const size of REPOSITORY_SIZES) {
  await inRepository(size, async (scene) => {
    const engine = await engineIn(scene)
    for (const [title, mode, reply] of CALLS) {
      const cue = await scene.cue(...Array.from({ length: REPEATS + 1 }, (_, turn) => reply(turn)))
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
