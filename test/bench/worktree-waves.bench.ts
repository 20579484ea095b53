// Two waves of eight isolated children that each run one command, beside a loop of `git worktree add` and `cp -a`.
// BENCH_SCALE=10 makes the project ten times as large.
import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { call } from '../support/model-server'
import { writeFiles } from '../support/world'
import { engineIn } from './harness/engine'
import { count, report, timed } from './harness/figures'
import { inRepository } from './harness/repository'
import { fanOut } from './harness/scene'

const CHILDREN = 8
const SCALE = Number(process.env.BENCH_SCALE) || 1
const [TRACKED, INSTALLED] = [2000 * SCALE, 10_000 * SCALE]

function plainLoop({ project, root, env }) {
  for (let index = 0; index < CHILDREN; index++) {
    const path = join(root, `plain-${index}`)
    execFileSync('git', ['worktree', 'add', '--quiet', '--detach', path], { cwd: project, env })
    execFileSync('cp', ['-a', 'node_modules', path], { cwd: project, env })
  }
}

/** From the parent's call, until the last child has sent its first request, and until the last has its command's result. */
async function wave(scene, engine) {
  const child = await scene.cue(call('bash', { command: 'test -f node_modules/p0/f0.js' }))
  const parent = await scene.cue(fanOut(CHILDREN, child, { isolation: 'worktree' }))
  await engine.play(parent, { mode: 'full' })
  const [[{ endedAt }], requests] = [await parent.requests(), await child.requests(2 * CHILDREN)]
  const last = (some) => Math.max(...some.map(({ at }) => at)) - endedAt
  return { asked: last(requests.filter(({ result }) => result === '""')), ran: last(requests) }
}

await inRepository(TRACKED, async (scene) => {
  const installed = Array.from({ length: INSTALLED }, (_, index) => [
    `node_modules/p${Math.floor(index / 20)}/f${index}.js`,
    `module.exports = ${index}\n`.repeat(40),
  ])
  writeFiles(scene.project, { ...Object.fromEntries(installed), '.git/info/exclude': 'node_modules\n' })
  const engine = await engineIn(scene)
  const plain = await timed(() => plainLoop(scene))
  const [first, second] = [await wave(scene, engine), await wave(scene, engine)]
  const name = `${CHILDREN} worktrees of ${count(TRACKED)} + ${count(INSTALLED)} files`
  report(`${name}: a plain loop`, plain, 'ms')
  report(`${name}: first requests, against the loop`, first.asked / plain, 'x', 0.1)
  report(`${name}: first wave's commands, against the loop`, first.ran / plain, 'x', 1)
  report(`${name}: second wave's commands, against the loop`, second.ran / plain, 'x', 0.2)
})
