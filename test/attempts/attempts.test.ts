import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cli, eventsOf, startCli } from '../support/cli'
import { connect } from '../support/engine'
import { call, gate } from '../support/model-server'
import { writeFiles } from '../support/world'
import { apply, bash, scene } from '../worktrees/scene'

const files = { 'a.txt': 'wrong\n' }
const check = 'grep -q right a.txt'
const by = (runs, label) => runs.find((run) => run.label === label)
const states = (runs) => runs.filter((run) => run.attemptOf).map((run) => run.worktree.state)
const ways = (...labels) => labels.map((label) => ({ label, instructions: `WAY=${label}` }))
const wayOf = (request) => JSON.stringify(request).match(/WAY=(\w+)/)[1]
const rank = (...ids) => call('submit', { result: { ranking: ids.map((id) => ({ id, reason: `About ${id}.` })) } })
const isJudge = (request) => request.first.includes('Rank these rival')
/** The judge's brief quotes the task, so it gets the same cue. */
const work = (judge) => (request) =>
  isJudge(request)
    ? judge(request)
    : bash(`echo ${wayOf(request).startsWith('bad') ? 'no' : 'right'} $((${wayOf(request).length} * 111)) > a.txt`)

test('a blind judge ranks those that pass, also across a restart, and applying one discards its rivals', async () => {
  const [briefs, asked] = [[], gate()]
  const judge = (request) => {
    asked.open()
    return briefs.push(request.first) === 1 ? new Promise(() => {}) : rank('s2', 's1')
  }
  const attempts = ways('opus', 'haiku', 'bad')
  const app = await scene(
    {
      go: [call('subagent', { task: '#work', attempts, check, checkTries: 1 })],
      work: [work(judge)],
      take: [apply('s4')],
    },
    { files },
  )
  const key = await app.start('#go')
  await asked.wait
  await app.engine.close()
  const next = await connect(app.world)
  await next.call('resume', { run: key })
  const { runs } = await next.settled(key)
  expect(runs.map(({ label }) => label).slice(1)).toEqual(['opus', 'haiku', 'bad', 'attempts', 'judge'])
  expect(briefs[1]).toMatch(/Attempt s1.*right 444.*Attempt s2.*right 555/s)
  expect(briefs[1]).not.toMatch(/opus|haiku|s3/)
  const { text } = (await next.history(key)).find(({ role }) => role === 'result')
  for (const part of ["Picked s2 [haiku]: judge's pick", 'Ranked 1: About s2.', '[bad] s3 incomplete'])
    expect(text).toContain(part)
  expect(app.world.read('a.txt')).toBe('wrong\n')

  await next.call('send', { run: key, text: '#take' })
  expect(states((await next.settled(key)).runs)).toEqual(['discarded', 'applied', 'discarded'])
  expect(app.world.read('a.txt')).toBe('right 555\n')
})

test('the first fork to pass cancels the rest, and dependants start from it alone @slow', async () => {
  const steps = [
    { id: 'fix', task: '#work', fork: true, attempts: ways('slow', 'quick'), pick: 'first', check },
    { id: 'later', task: '#later', needs: 'fix', isolation: 'worktree' },
  ]
  let told = ''
  const app = await scene(
    {
      work: [(request) => (wayOf(request) === 'slow' ? new Promise(() => {}) : bash('echo right > a.txt'))],
      later: [
        (request) => {
          told = request.first
          return bash('cp a.txt b.txt')
        },
      ],
    },
    { files },
  )
  const { conversation } = await app.call('startWorkflow', {
    project: app.world.project,
    workflow: { name: 'w', steps },
  })
  const { runs } = await app.settled(conversation)
  expect(by(runs, 'slow')).toMatchObject({ status: 'cancelled', reason: 'Its rival s3 passed first.' })
  expect(told).toContain('[quick]')
  expect(told).not.toContain('[slow]')

  const quick = by(runs, 'quick')
  const verdicts = async () => [
    by((await app.tree(conversation)).runs, 'quick').check.state,
    (await app.call('reports', { run: quick.key })).at(-1).check.state,
  ]
  const look = () => app.call('review', { run: quick.key, scope: 'run' })
  const undo = await app.call('revert', { run: quick.key, scope: 'run', of: (await look()).files[0] })
  expect(await verdicts()).toEqual(['outdated', 'outdated'])
  expect(by((await app.tree(conversation)).runs, 'later').worktree.problem).toContain('the files of s3 changed')
  const size = () => look().then(async () => by((await app.tree(conversation)).runs, 'quick').worktree.summary)
  expect(await size()).toMatchObject({ files: 0, added: 0 })
  await app.call('undoRevert', undo)
  expect(await size()).toEqual(quick.worktree.summary)
  expect(await verdicts()).toEqual(['passed', 'passed'])
  writeFiles(quick.worktree.path, { 'by-hand.txt': '' })
  await look()
  expect(await verdicts()).toEqual(['outdated', 'outdated'])
  await app.call('revert', { run: quick.key, scope: 'run', of: (await look()).files[1] })

  await app.call('applyWorktree', { run: by(runs, 'later').key })
  expect(app.world.read('b.txt')).toBe('right\n')
  expect(by((await app.tree(conversation)).runs, 'quick').worktree.state).toBe('applied')
})

test('with none passing nothing is picked, a retry goes on, and the person is asked @slow', async () => {
  const app = await scene({ hello: ['Hello.'], work: ['Done.', bash('echo right > a.txt')] }, { files })
  const { key } = await app.go('#hello')
  const attempts = { count: 2, check, pick: 'person' }
  await app.call('send', { run: key, text: '#work', attempts })
  const [request] = (await app.settled(key)).requests
  expect(request.ask.options).toEqual(['attempt-1', 'attempt-2'])
  await app.answer(request, { kind: 'text', text: 'attempt-2' })
  const { runs } = await app.settled(key)
  expect(by(runs, 'attempt').picking.picked).toEqual({ id: by(runs, 'attempt-2').id, by: 'person' })
  expect(runs[0]).toMatchObject({ status: 'completed', turns: 1 })

  const steps = [{ id: 'fix', task: '#work', attempts: 2, pick: 'first', check, checkTries: 1 }]
  const { conversation } = await app.call('startWorkflow', {
    project: app.world.project,
    workflow: { name: 'w', steps },
  })
  const pick = async () => by((await app.settled(conversation)).runs, 'fix')
  expect(await pick()).toMatchObject({
    status: 'incomplete',
    reason: 'Nothing was picked. None of the 2 attempts passed.',
  })
  await expect(app.call('applyWorktree', { run: (await pick()).key })).rejects.toThrow('one of its attempts (s2, s3)')
  await app.call('resume', { run: conversation })
  expect(await pick()).toMatchObject({ status: 'completed', picking: { picked: { by: 'first' } } })
})

test('a pick that works on and then fails its check gives way to one that passes @slow', async () => {
  const app = await scene({ work: [work(() => rank('s2', 's3'))], spoil: [bash('echo no > a.txt')] }, { files })
  const steps = [
    { id: 'fix', task: '#work', attempts: ways('a', 'b'), check, checkTries: 1 },
    { id: 'later', run: 'cp a.txt b.txt', needs: 'fix', isolation: 'worktree' },
  ]
  const { conversation } = await app.call('startWorkflow', {
    project: app.world.project,
    workflow: { name: 'w', steps },
  })
  const spoil = async (label) => {
    await app.call('send', { run: by((await app.settled(conversation)).runs, label).key, text: '#spoil' })
    const { runs } = await app.settled(conversation)
    return [runs[1].status, by(runs, 'fix').picking.picked?.id]
  }
  expect(await spoil('a')).toEqual(['completed', 's3'])
  expect(by((await app.tree(conversation)).runs, 'later').worktree.problem).toContain('s2 now fails its check')
  expect(await spoil('b')).toEqual(['incomplete', undefined])
})

test('bad input starts nothing and says why', async () => {
  const bad = [
    [{ attempts: 3 }, 'maxPerMessage'],
    [{ attempts: '101' }, 'from 1 to 100'],
    [{ attempts: 2, pick: 'best' }, 'pick is "first", "judge" or "person"'],
    [{ pick: 'first' }, 'needs attempts'],
    [{ attempts: 2, isolation: 'none' }, 'needs a worktree'],
    [{ attempts: ways('a', 'a') }, 'Two attempts have the label "a"'],
    [{ attempts: [{}, { model: 'nowhere' }] }, 'nowhere'],
  ]
  const go = bad.map(([fields]) => call('subagent', { task: 'x', ...fields }))
  const app = await scene({ go }, { files, config: { subagents: { maxPerMessage: 3 } } })
  const { key, runs } = await app.go()
  expect(runs).toHaveLength(1)
  expect((await app.results(key)).map(({ text }) => text)).toEqual(bad.map(([, why]) => expect.stringContaining(why)))

  const plain = await scene({}, { files, repository: false })
  await expect(plain.start('x', { attempts: { count: 2 } })).rejects.toThrow(/git repository.*without attempts/)
  expect((await plain.call('overview', {})).conversations).toEqual([])
})

test('`run --attempts` outlives kills, names the pick, and leaves it to be applied @slow', async () => {
  let running: ReturnType<typeof startCli>
  const killed = new Set()
  const killOnce = (moment, reply) => {
    if (!killed.has(moment)) running.child.kill('SIGKILL')
    killed.add(moment)
    return reply
  }
  const fix = (request) => (isJudge(request) ? killOnce('judge', rank('s3', 's2')) : bash('echo right > a.txt'))
  // A command that a kill cuts off is not repeated, so one attempt works at a time.
  const config = { subagents: { maxRunning: 1 } }
  const { world } = await scene({ work: [fix, () => killOnce('attempt', 'Done.')] }, { files, config })
  const play = (...args) => {
    running = startCli(world, [...args, '--json'])
    return running.done
  }
  await play('run', '--attempts', '2', '--check', check, '#work')
  await play('resume')
  const { stdout, stderr } = await play('resume')
  expect([...killed]).toEqual(['attempt', 'judge'])
  const { status, answer, picked } = eventsOf(stdout).at(-1)
  expect([status, answer]).toEqual(['completed', expect.stringContaining('Picked s3 [attempt-2]')])
  expect(stderr).toContain(`offshoot apply ${picked}`)
  expect(world.read('a.txt')).toBe('wrong\n')
  await cli(world, ['apply', picked])
  expect(world.read('a.txt')).toBe('right\n')
})

test('attempts get what a prompt hook adds, stop at the budget, and can be exported and imported', async () => {
  const hooks = { UserPromptSubmit: [{ hooks: [{ type: 'command', command: 'echo WAY=hooked' }] }] }
  const app = await scene({ work: [work(() => rank('s2', 's3'))] }, { files, config: { hooks } })
  const { key } = await app.go('#work', { attempts: { count: 2, check }, budgetTokens: 1 })
  expect((await app.tree(key)).requests).toMatchObject([{ ask: { kind: 'budget' } }])
  await app.call('setBudget', { run: key, tokens: 0 })
  const { runs } = await app.settled(key)
  expect(runs[0]).toMatchObject({ status: 'completed', turns: 0 })
  await app.call('applyWorktree', { run: by(runs, 'attempt-1').key })
  expect(app.world.read('a.txt')).toBe('right 666\n')

  const file = join(app.world.root, 'export.json')
  await app.call('exportRun', { run: key, format: 'json', file })
  const copy = await app.call('importRun', { file, project: app.world.project })
  expect(by((await app.tree(copy)).runs, 'attempt').picking).toMatchObject({ picked: { id: 's2', by: 'judge' } })
})
