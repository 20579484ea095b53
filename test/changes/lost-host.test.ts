import { existsSync, readdirSync, watch } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { hostsOf, kill } from '../reliability/processes'
import { needs } from '../support/needs'
import { bash, isolated, lines, scene } from '../worktrees/scene'

const MANY = Array.from({ length: 200 }, (_, n) => `many/${n}`)
const manyFiles = (text) => Object.fromEntries(MANY.map((name) => [name, text]))

/** Kills the hosts as soon as anything happens in a folder. */
function killAtFirstChange(world, folder) {
  const hosts = hostsOf(world)
  return new Promise((resolve) => {
    const watcher = watch(folder, () => {
      watcher.close()
      resolve(hosts.filter(({ pid }) => kill(pid)).length)
    })
  })
}

test.runIf(needs.proc)('what a command did before its host was killed can be undone', async () => {
  const app = await scene(
    { go: [bash('true'), bash('echo changed > a.txt; rm b.txt; touch begun; sleep 60')] },
    { files: { 'a.txt': lines(), 'b.txt': 'b', 'c.txt': 'c' } },
  )
  const { world } = app
  const run = await app.start('#go')
  await expect.poll(() => existsSync(join(world.project, 'begun')), { timeout: 20_000 }).toBe(true)
  for (const { pid } of hostsOf(world)) kill(pid)
  const [{ messageId }] = (await app.settled(run)).runs
  expect(await app.call('undo', { run, messageId })).toMatchObject({
    files: ['a.txt', 'b.txt', 'begun'],
    leftAlone: [],
  })
  expect(['a.txt', 'b.txt', 'c.txt'].map(world.read)).toEqual([lines(), 'b', 'c'])
})

test.runIf(needs.proc)('an apply and its undo are finished when their host is killed midway', async () => {
  const app = await scene(
    { go: [isolated('#child')], child: [bash('rm gone; for file in many/*; do echo new > $file; done')] },
    { files: { ...manyFiles('old\n'), gone: 'gone' } },
  )
  const { world } = app
  const folder = join(world.project, 'many')
  const contents = () => [readdirSync(folder).length, ...new Set(MANY.map(world.read))]
  const { key, runs } = await app.go()

  let killed = killAtFirstChange(world, folder)
  expect((await app.call('applyWorktree', { run: runs[1].key })).files).toHaveLength(MANY.length + 1)
  expect(await killed).toBeGreaterThan(0)
  expect(contents()).toEqual([MANY.length, 'new\n'])

  killed = killAtFirstChange(world, folder)
  expect((await app.call('undo', { run: key, messageId: runs[0].messageId })).leftAlone).toEqual([])
  expect(await killed).toBeGreaterThan(0)
  expect([...contents(), world.read('gone')]).toEqual([MANY.length, 'old\n', 'gone'])
})
