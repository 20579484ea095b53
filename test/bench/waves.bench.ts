// Through the CLI, in one conversation. Memory is that of all its processes.
import { call } from '../support/model-server'
import { report } from './harness/figures'
import { peakOf, watchMemory } from './harness/processes'
import { fanOut, inScene, startCli } from './harness/scene'

/** Collection makes memory rise and fall, so "level" compares peaks over several waves, and allows a tenth. */
const LEVEL = 1.1

async function memoryOf(scene, cue) {
  const { pid, done } = startCli(scene, 'run', '--mode', 'full', cue.text)
  const memory = watchMemory(pid)
  await done
  return memory()
}

async function waves(scene, title, size, reply) {
  // Each wave has a task of its own, or the parent would be stopped for repeating itself.
  const tasks = await Promise.all(Array.from({ length: 10 }, () => scene.cue(reply)))
  const parent = await scene.cue(...tasks.map((task) => fanOut(size, task)))
  const samples = await memoryOf(scene, parent)
  const starts = (await parent.requests(11)).map(({ at }) => at)
  const peak = (first, last) => peakOf(samples.filter(({ at }) => at >= starts[first - 1] && at < starts[last]))
  report(`${title}: peak memory`, peakOf(samples), 'MiB')
  report(`${title}: peak of waves 7–10 against waves 3–6`, peak(7, 10) / peak(3, 6), 'x', LEVEL)
}

const files = { 'notes.md': 'A line of notes.\n'.repeat(1000) }
await inScene((scene) => waves(scene, 'Ten waves of 100 children', 100, call('read', { path: 'notes.md' })), { files })
await inScene((scene) =>
  waves(scene, 'Ten waves of 20 children that answer with 1 MB', 20, { text: 'A finding.\n'.repeat(91_000) }),
)
await inScene(
  (scene) => waves(scene, 'Ten waves of 20 commands that print 1 MB', 20, call('bash', { command: 'cat long.txt' })),
  { files: { 'long.txt': `${'x'.repeat(999)}\n`.repeat(1000) } },
)
await inScene(async (scene) => {
  const cue = await scene.cue(call('bash', { command: 'yes "$(printf %0199d 0)" | head -c 200000000' }))
  report('A command that prints 200 MB: peak memory', peakOf(await memoryOf(scene, cue)), 'MiB')
})
