// An isolated child writes one file, and the person applies it.
import { call } from '../support/model-server'
import { engineIn } from './harness/engine'
import { count, REPEATS, repeat, report, timed } from './harness/figures'
import { inRepository, REPOSITORY_SIZES } from './harness/repository'
import { fanOut } from './harness/scene'

async function once(scene, engine, path) {
  const child = await scene.cue(call('write', { path, content: 'New.\n' }))
  const parent = await scene.cue(fanOut(1, child, { isolation: 'worktree' }))
  const [, { key }] = await engine.play(parent, { mode: 'full' })
  const [[calling, reported], [first, last]] = [await parent.requests(2), await child.requests(2)]
  const apply = await timed(() => engine.call('applyWorktree', { run: key }))
  if (scene.read(path) !== 'New.\n') throw new Error(`${path} was not applied`)
  return { 'made in': first.at - calling.endedAt, 'reported in': reported.at - last.endedAt, 'applied in': apply }
}

for (const size of REPOSITORY_SIZES) {
  await inRepository(size, async (scene) => {
    const engine = await engineIn(scene)
    const runs = await repeat((index) => once(scene, engine, `new-${index}.md`), Math.min(REPEATS, 3))
    for (const stage of Object.keys(runs[0])) {
      const times = runs.map((run) => run[stage])
      report(`Worktree of ${count(size)} files: ${stage}`, times, 'ms')
    }
  })
}
