// Through the CLI. Each child reads a file and answers; the time runs from the parent's call to its next request.
import { call } from '../support/model-server'
import { count, gaps, median, REPEATS, repeat, report } from './harness/figures'
import { peakOf, watchMemory } from './harness/processes'
import { fanOut, inScene, startCli } from './harness/scene'

async function once(scene, size) {
  const child = await scene.cue(call('read', { path: 'notes.md' }))
  const parent = await scene.cue(fanOut(size, child))
  const { pid, done } = startCli(scene, 'run', parent.text)
  const memory = watchMemory(pid)
  await done
  await child.requests(2 * size)
  return { perChild: gaps(await parent.requests(2))[0] / size, peak: peakOf(memory()) }
}

async function measure(size) {
  const files = { 'notes.md': 'A line of notes.\n'.repeat(100) }
  const runs = await inScene((scene) => repeat(() => once(scene, size), Math.min(REPEATS, 3)), { files })
  const perChild = median(runs.map((run) => run.perChild))
  report(`${count(size)} children, 128 at once: time a child`, perChild, 'ms')
  return { perChild, peaks: runs.map((run) => run.peak) }
}

const [few, many] = [await measure(128), await measure(1000)]
report('1,000 children: time a child against that at 128', many.perChild / few.perChild, 'x', 1.3)
report('1,000 children: peak memory of all processes', many.peaks, 'MiB', 400)
