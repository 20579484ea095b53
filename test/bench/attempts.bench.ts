// What being rivals adds to 32 children that each have a worktree and a check anyway: the pick, and the judge with its diffs.
import { call } from '../support/model-server'
import { engineIn } from './harness/engine'
import { count, median, report, timed } from './harness/figures'
import { inRepository } from './harness/repository'
import { fanOut } from './harness/scene'

const [ATTEMPTS, FILES] = [32, 2000]
const check = 'test -f new.txt'

await inRepository(FILES, async (scene) => {
  const engine = await engineIn(scene)
  const child = await scene.cue(call('write', { path: 'new.txt', content: 'new\n' }))
  const plain = await scene.cue(fanOut(ATTEMPTS, child, { isolation: 'worktree', check }))
  // The judge gets the task but not the instructions, so the task carries its cue and the instructions can carry none.
  const both = await scene.cue({
    calls: [
      { name: 'write', input: { path: 'new.txt', content: 'new\n' } },
    ],
  })
  void both
})
