import { expect, test } from 'vitest'
import { call } from '../support/model-server'
import { skipWithout } from '../support/skip'
import { writeFiles } from '../support/world'
import { bash, scene } from '../worktrees/scene'

const job = (name) =>
  call('bash', {
    command: `echo up; until [ -e ${name} ]; do sleep .05; done; echo last words; exit 7`,
    background: true,
  })
const told = async (app, key) => (await app.history(key)).filter(({ text }) => /last words\s+\[Exit code 7/.test(text))

test("a job's end reaches its run once: by a wait, by a read, or else by a notice that wakes it", async () => {
  const newest = async () => (await app.results(key)).findLast(({ text }) => text.includes('Started')).details.summary
  const app = await scene(
    {
      go: [
        job('a'),
        async () => ({
          calls: [...call('bash', { job: await newest(), waitSeconds: 60 }).calls, ...bash('touch a').calls],
        }),
        job('b'),
        async () => {
          writeFiles(app.world.project, { b: '' })
          await app.until(async () => (await app.call('transcript', { run: key })).undelivered.length)
          return call('bash', { job: await newest() })
        },
        job('c'),
      ],
    },
    { repository: false },
  )
  const key = await app.start('#go')
  await app.settled(key)
  expect((await app.results(key))[0].text).toMatch(/^up\n\n\[Started job-/)
  expect((await told(app, key)).map(({ role }) => role)).toEqual(['result', 'result'])
  expect(await app.call('jobs', { run: key })).toHaveLength(1)

  writeFiles(app.world.project, { c: '' })
  await app.until(async () => (await told(app, key)).length === 3)
  await app.settled(key)
  expect((await told(app, key))[2].source).toBe('notice')
  expect((await app.history(key)).at(-1).role).toBe('assistant')
  expect(await app.call('jobs', { run: key })).toEqual([])
})

test('a run is told its mode and the state of git, and then only what changes', async () => {
  skipWithout('sandbox')
  const app = await scene({ go: [call('subagent', { task: '#look', agent: 'explore' })], look: [], more: [] })
  const contexts = async (run) =>
    (await app.history(run)).flatMap(({ source, text }) => (source === 'context' ? text : []))
  const { key, runs } = await app.go()
  expect(await contexts(key)).toEqual([expect.stringMatching(/Mode: full.*A person can.*branch: main.*clean.*First/s)])
  expect(await contexts(runs[1].key)).toEqual([expect.stringMatching(/Mode: read-only.*Sandbox.*branch: main/s)])

  await app.say(key, '#more')
  expect(await contexts(key)).toHaveLength(1)
  app.put({ 'new.txt': '' })
  await app.call('configure', { run: key, mode: 'auto' })
  await app.say(key, '#more')
  expect((await contexts(key))[1]).toMatch(/Mode: auto.*dirty.*new\.txt/s)
})
