// What being rivals adds to 32 children that each have a worktree and a check anyway: the pick, and the judge with its diffs.
import { call } from '../support/model-server'
import { engineIn } from './harness/engine'
import { count, report, timed } from './harness/figures'
import { inRepository } from './harness/repository'
import { fanOut } from './harness/scene'

const [ATTEMPTS, FILES] = [32, 2000]
const check = 'test -f new.txt'

await inRepository(FILES, async (scene) => {
  const engine = await engineIn(scene)
  const judge = await scene.cue(call('submit', { result: { ranking: [{ id: 's1', reason: 'It is the first.' }] } }))
  // The judge finds its cue in the diffs.
  const child = await scene.cue(call('write', { path: 'new.txt', content: judge.text }))
  const plain = await scene.cue(fanOut(ATTEMPTS, child, { isolation: 'worktree', check }))
  const rivals = await scene.cue(call('subagent', { task: child.text, attempts: ATTEMPTS, check }))
  const play = (cue) => timed(() => engine.play(cue, { mode: 'full' }))
  // The first wave pays for the project's first snapshot.
  await play(plain)
  const [apart, together] = [await play(plain), await play(rivals)]
  const name = `${ATTEMPTS} attempts on ${count(FILES)} files`
  report(`${name}: as many children with worktrees and checks`, apart, 'ms')
  report(`${name}: added to each`, (together - apart) / ATTEMPTS, 'ms', 100)
})
