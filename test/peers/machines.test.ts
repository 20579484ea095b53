// Subagents on a real Slurm, and the large runs over a real sshd.
import { spawn } from 'node:child_process'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { configure, eventually, nextDoor, on, processesWith, startSshd } from '../machines/far-side'
import { call } from '../support/model-server'
import { hasSshd } from '../support/needs'
import { outDir } from '../support/paths'
import { documents } from '../support/world'
import { bash, scene } from '../worktrees/scene'
import { slurmProblem, startSlurm } from './slurm-cluster'

if (slurmProblem) console.warn(`The tests with a real Slurm are skipped: ${slurmProblem}.`)
const [withSlurm, withSshd] = [test.skipIf(slurmProblem), test.runIf(hasSshd())]
const LONG = { timeout: 600_000 }

const loginNode = (world, cluster) => startSshd(world, { variables: [`PATH=${cluster.bin}:/usr/bin:/bin`] })

withSlurm('a child whose job is cancelled moves to a new one, and Stop and a kill free the queue', LONG, async () => {
  const app = await scene({
    go: [on('cluster', '#child')],
    child: [bash('echo $SLURM_JOB_ID > first'), bash('sleep 7101'), bash('echo $SLURM_JOB_ID > second')],
    two: [call('subagent', { machine: 'cluster', tasks: [{ task: '#hold' }, { task: '#hold' }] })],
    hold: [bash('sleep 7102')],
  })
  const { world } = app
  const cluster = await startSlurm(world, 1)
  const login = await loginNode(world, cluster)
  world.env.PATH = `${cluster.bin}:${world.env.PATH}`
  const refused = { ...cluster.machine, slurm: ['--partition=none'] }
  await configure(app, { machines: { cluster: cluster.machine, refused } })
  await expect(app.call('testMachine', { name: 'refused' })).rejects.toThrow(/Slurm refused the job.*partition/)

  const key = await app.start('#go')
  await eventually(() => expect(processesWith('sleep\u00007101')).toHaveLength(1))
  cluster.run('scancel', '--name=offshoot')
  const { runs } = await app.settled(key)
  await app.call('applyWorktree', { run: runs[1].key })
  expect(Number(world.read('second'))).toBeGreaterThan(Number(world.read('first')))
  await eventually(() => expect(cluster.states()).toEqual([]))

  const oneRunsOneWaits = async () => {
    await eventually(() => expect(processesWith('sleep\u00007102')).toHaveLength(1))
    await eventually(() => expect(cluster.states()).toEqual(['PENDING', 'RUNNING']))
  }
  const allFreed = () =>
    eventually(() => expect([cluster.states(), processesWith('sleep\u00007102')]).toEqual([[], []]))
  const two = await app.start('#two')
  await oneRunsOneWaits()
  await app.untilTree(two, (tree) =>
    tree.runs.some(({ activity }) => /Queued on cluster as Slurm job \d/.test(activity)),
  )
  for (const run of (await app.tree(two)).runs.toReversed()) await app.call('stop', { run: run.key })
  await allFreed()

  await configure(app, { machines: { cluster: { ...cluster.machine, ssh: login.machine.ssh } } })
  const env = { ...world.env, ELECTRON_RUN_AS_NODE: '1' }
  const cli = spawn(process.execPath, [join(outDir, 'main/cli.js'), 'run', '#two'], {
    cwd: world.project,
    env,
    stdio: 'ignore',
  })
  onTestFinished(() => void cli.kill('SIGKILL'))
  await oneRunsOneWaits()
  cli.kill('SIGKILL')
  await allFreed()
})

withSlurm('32 children over two SSH hosts and Slurm finish and apply', LONG, async () => {
  const names = ['one', 'two', 'one', 'two', 'cluster']
  const tasks = Array.from({ length: 32 }, (_, n) => ({ task: `#child ${n}`, machine: names[n % names.length] }))
  const work = ({ messages }) =>
    bash(
      `(printenv SLURM_JOB_NAME || echo $HOME) > out-${/#child (\d+)/.exec(messages.map(({ text }) => text).join())[1]}`,
    )
  const app = await scene({ go: [call('subagent', { tasks })], child: [work] })
  const cluster = await startSlurm(app.world, 4)
  const far = { one: await loginNode(app.world, cluster), two: await startSshd(app.world) }
  await configure(app, {
    machines: {
      one: far.one.machine,
      two: far.two.machine,
      cluster: { ...cluster.machine, ssh: far.one.machine.ssh, slots: 6 },
    },
  })
  const { runs } = await app.go()
  expect(runs.map(({ status, reason }) => reason ?? status)).toEqual(Array(33).fill('completed'))
  for (const { key } of runs.slice(1)) await app.call('applyWorktree', { run: key })
  expect(tasks.map((_, n) => app.world.read(`out-${n}`).trim())).toEqual(
    tasks.map(({ machine }) => (machine === 'cluster' ? 'offshoot' : far[machine].home)),
  )
})

withSshd('100 cuts at random moments lose no finished call and repeat no command', LONG, async () => {
  let cuts = 0
  const step = (n) => () => (cuts < 100 ? bash(`echo ${n} >> ~/ran; echo ${n} >> log`) : 'done')
  const app = await scene({ go: [on('box', '#child')], child: Array.from({ length: 5000 }, (_, n) => step(n)) })
  const far = await startSshd(app.world)
  await configure(app, { machines: { box: far.machine }, subagents: { maxSteps: 0, budgetUsd: 0, budgetTokens: 0 } })
  const key = await app.start('#go')
  const ran = () => (existsSync(join(far.home, 'ran')) ? readFileSync(join(far.home, 'ran'), 'utf8') : '')
  for (let seed = 1; cuts < 100; ) {
    seed = (seed * 48_271) % 2_147_483_647
    // Most cuts fall among calls, and the rest while it reconnects.
    const before = ran()
    if (!cuts || seed % 4) await eventually(() => expect(ran()).not.toBe(before))
    await delay(seed % 400)
    if (far.cut()) cuts++
    else expect((await app.tree(key)).settled).toBe(false)
  }
  const { runs } = await app.settled(key)
  expect(runs[1].reason ?? runs[1].status).toBe('completed')
  await app.call('applyWorktree', { run: runs[1].key })
  const results = await app.results(runs[1].key)
  const finished = results.flatMap(({ isError }, n) => (isError ? [] : `${n}`))
  expect(app.world.read('log').trim().split('\n')).toEqual(finished)
  const all = ran().trim().split('\n')
  expect(all).toEqual([...new Set(all)])
  console.log(`${finished.length} calls finished, and ${results.length - finished.length} were cut off.`)
})

withSshd('a second child on a warm host has its 2,000 files', LONG, async () => {
  const times = []
  const timed = (reply) => () => times.push(performance.now()) && reply
  const app = await scene(
    {
      go: [1, 2, 3]
        .map(() => timed(on('box', '#child')))
        .concat(timed(on('local', '#child', { isolation: 'worktree' }))),
      child: [call('read', { path: 'docs/1999.md' }), timed('done')],
    },
    { files: documents(2000) },
  )
  await configure(app, { machines: { box: (await startSshd(app.world)).machine } })
  const { runs } = await app.go()
  expect((await app.results(runs[2].key))[0].text).toContain('Design note 1999')
  const [cold, ...rest] = [0, 2, 4, 6].map((at) => Math.round(times[at + 1] - times[at]))
  console.log(
    `From the call to the first result, in ms: cold ${cold}, warm ${rest[0]} and ${rest[1]}, here ${rest[2]}.`,
  )
})

test('attempts work on a machine, and the pick is applied', async () => {
  const far = nextDoor()
  const app = await scene(
    {
      go: [on('box', '#child', { attempts: 2, pick: 'first', check: 'test -s where' })],
      child: [bash('echo $HOME > where')],
    },
    { config: { machines: { box: far.machine } } },
  )
  const { runs } = await app.go()
  const winner = runs.find(({ machine, status }) => machine && status === 'completed')
  await app.call('applyWorktree', { run: winner.key })
  expect(app.world.read('where').trim()).toBe(far.home)
})

test('a remote read is one round trip', async () => {
  const far = nextDoor()
  const log = join(far.home, 'frames')
  const read = call('read', { path: 'a.txt' })
  const frames = []
  const app = await scene(
    {
      go: [on('box', '#child')],
      child: [read, () => writeFileSync(log, '') ?? read, () => frames.push(readFileSync(log, 'utf8')) && 'done'],
    },
    {
      config: {
        machines: { box: { ...far.machine, command: [...far.machine.command, 'sh', '-c', `tee -a ${log} | "$0"`] } },
      },
    },
  )
  await app.go()
  expect(frames[0].match(/(?<="method":")\w+/g)).toEqual(['toolUnlessLinked'])
})
