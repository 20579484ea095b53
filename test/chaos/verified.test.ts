import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { processesOf } from '../reliability/processes'
import { integrityOf } from '../reliability/store-file'
import { testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { call } from '../support/model-server'
import { needs } from '../support/needs'
import { runOrdeal } from './ordeal'
import { partOf } from './tree'

const KILLS = Number(process.env.CHAOS_KILLS ?? 1)
const FIRST_SEED = Number(process.env.CHAOS_SEED ?? 1)
const KILLS_PER_TREE = 6

const holds = (...files) => `sleep 0.1${files.map((file) => ` && grep -q right ${file}`).join('')}`
const steps = [
  { id: 'fix', task: 'Play <a>', attempts: 2, check: holds('a.txt') },
  { id: 'copy', run: 'sleep 0.1; cp a.txt b.txt', needs: 'fix', isolation: 'worktree' },
]

/** Depends on the history alone. What a kill cut off is asked for again, as a model would. */
function script(request) {
  if (request.first.includes('Rank these rival'))
    return call('submit', { result: { ranking: ['s4', 's3'].map((id) => ({ id, reason: 'Good.' })) } })
  const { name, own } = partOf(request)
  const read = own.map(({ text }) => text).join()
  // Each fails its first try.
  if (name !== 'lead') {
    const isDue = read.includes('That was try') && !read.includes('is mended')
    return isDue ? call('bash', { command: `echo right > ${name}.txt; echo is mended` }) : 'Done.'
  }
  if (!request.turn)
    return call('subagent', { label: 'c', task: 'Play <c>', isolation: 'worktree', check: holds('c.txt') })
  if (request.turn === 1) return call('workflow', { steps })
  if (/Applied the work|nothing new to apply/.test(read)) return 'Done.'
  if (request.turn > 12) return `Stuck at: ${request.last}`
  if (request.last.includes('Failed: copy'))
    return call('subagents', { action: 'message', ids: ['s2'], message: 'Retry.' })
  return call('subagents', { action: 'apply', ids: ['s1', 's7'], check: holds('a.txt', 'b.txt', 'c.txt') })
}

async function survive(seed) {
  const world = await testWorld({ script, config: { mode: 'full' }, files: { 'a.txt': 'wrong\n' } })
  const identity = ['-c', 'user.name=Tester', '-c', 'user.email=tester@example.com']
  for (const args of [['init'], ['add', '.'], [...identity, 'commit', '-m', 'First']])
    execFileSync('git', args, { cwd: world.project, env: world.env, stdio: 'pipe' })
  const { victims, exitCode, output } = await runOrdeal(world, seed, KILLS_PER_TREE)
  const repeat = `Repeat with: npm run chaos -- ${KILLS_PER_TREE} ${seed}\n${output}`
  expect(exitCode, repeat).toBe(0)
  await expect.poll(() => processesOf(world)).toEqual([])
  expect(integrityOf(world)).toBe('ok')

  const app = await connect(world, { warm: false })
  const [{ key }] = (await app.call('overview', {})).conversations
  const { runs } = await app.tree(key)
  await app.engine.close()
  const facts = ({ label, status, check, worktree }) =>
    [label, status, check?.state, check?.tries, worktree?.state].filter(Boolean).join(' ')
  expect(runs.slice(1).map(facts), repeat).toEqual([
    'c completed passed 2 applied',
    'Workflow completed',
    'fix-1 completed passed 2 discarded',
    'fix-2 completed passed 2 applied',
    'fix completed',
    'judge completed',
    'copy completed applied',
    'merge of s1, s7 completed passed 1 applied',
  ])
  expect(['a.txt', 'b.txt', 'c.txt'].map(world.read)).toEqual(Array(3).fill('right\n'))
  return victims.length
}

test.runIf(needs.proc)(
  'attempts, a command step and a verified merge lose no result through kills @slow',
  async () => {
    for (let seed = FIRST_SEED, kills = 0; kills < KILLS; seed++) kills += await survive(seed)
  },
  120_000 + KILLS * 10_000,
)
