// An engine closes while its children wait for the model. The time runs until each of them has asked again.
import { engineIn } from './harness/engine'
import { now, REPEATS, repeat, report } from './harness/figures'
import { fanOut, inScene, startCli } from './harness/scene'

const WAYS = {
  'in a new engine': async (scene, run) => {
    const engine = await engineIn(scene)
    const began = now()
    await engine.call('resume', { run })
    await engine.completed(run)
    await engine.close()
    return began
  },
  'by CLI': async (scene, run) => {
    const { began, done } = startCli(scene, 'resume', run)
    await done
    return began
  },
}

async function once(scene, size, resume) {
  const engine = await engineIn(scene)
  const child = await scene.cue({ hang: true })
  const run = await engine.start(await scene.cue(fanOut(size, child)))
  await child.requests(size)
  await engine.close()
  await child.rewrite()
  const began = await resume(scene, run)
  return (await child.requests(size)).at(-1).at - began
}

for (const size of [10, 100]) {
  for (const [way, resume] of Object.entries(WAYS)) {
    const times = await inScene((scene) => repeat(() => once(scene, size, resume), Math.min(REPEATS, 3)))
    report(`Resume ${size} interrupted children ${way}`, times, 'ms')
  }
}
