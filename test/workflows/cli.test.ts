import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { bash, playbook } from '../requests/playbook'
import { cli, startCli, testWorld } from '../support/cli'
import { call, gate } from '../support/model-server'
import { writeFiles } from '../support/world'
import { FAILURE, HANG, once, step, submit, workflow } from './graph'

const file = (...steps) => JSON.stringify({ steps })
const RUN = ['run', '--workflow', 'flow.json']

test('the example in the manual runs by name with its input, unasked, and prints the last answer', async () => {
  const manual = readFileSync(new URL('../../docs/workflows.md', import.meta.url), 'utf8')
  const [, example] = manual.match(/```yaml\n(.*?)```/s)
  const [, command] = manual.match(/^offshoot (run --workflow .*)$/m)
  const world = await testWorld({
    files: { 'audit/notes.txt': 'A folder with the name of the workflow.' },
    script({ tools, first }) {
      if (tools.includes('submit')) return submit({ files: ['a.ts', 'b.ts'] })
      return first.includes('<report>')
        ? `Summary of ${first.match(/Fault in \S+/g)}`
        : `Fault in ${first.match(/\w\.ts/)}`
    },
  })
  writeFiles(world.home, { 'workflows/audit.yaml': example })
  const { code, stdout } = await cli(world, command.split(' '))
  expect([code, stdout]).toEqual([0, expect.stringContaining('Summary of Fault in a.ts,Fault in b.ts')])
  expect(world.server.requests.map(({ first }) => first)).toMatchObject(
    [/src\/auth/, /\.ts/, /\.ts/, /Fault/].map((text) => expect.stringMatching(text)),
  )
})

test("a bad file exits 2 before any request, and the agent's own workflow is refused with nobody to approve it", async () => {
  const world = await testWorld({
    files: { 'flow.json': file(step('a'), step('b', [], { agent: 'nobody' })) },
    script: playbook({ go: [workflow([step('a')]), ({ last }) => last] }),
  })
  expect(await cli(world, RUN)).toMatchObject({ code: 2, stderr: expect.stringMatching(/flow\.json:1: Step "b"/) })
  expect(world.server.requests).toEqual([])
  expect((await cli(world, ['run', 'go'])).stderr).toContain('workflows.approve')
  expect(world.server.requests).toHaveLength(2)
})

test('a budget pause exits 3 and resumes, and a later workflow in the conversation prints its own answer', async () => {
  const world = await testWorld({
    files: { 'flow.json': file(step('a'), step('b', ['a'])), 'next.json': file(step('c')) },
    script: playbook({ a: [{ ...call('ls'), usage: { output: 100_000 } }], b: [], c: [] }),
  })
  expect(await cli(world, [...RUN, '--budget', '1'])).toMatchObject({ code: 3, stdout: '' })
  expect(await cli(world, ['resume', '--budget', '5'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('b done'),
  })
  const { code, stdout } = await cli(world, ['run', '--continue', '--workflow', 'next.json'])
  expect([code, stdout.match(/\w done|Fork/g)]).toEqual([0, ['c done']])
})

test.each(['a failure', 'kill -9'])('after %s, resume repeats no finished step', async (ending) => {
  const ids = Array.from({ length: 10 }, (_, index) => `step${index}`)
  const order = [7, 0, 9, 4, 1, 8, 3, 6, 5].map((index) => ids[index])
  const gates = Object.fromEntries(order.map((id) => [id, gate()]))
  const inTurn = (id) => async () => {
    await gates[id].wait
    gates[order[order.indexOf(id) + 1]]?.open()
    return `${id} done`
  }
  const append = (id) => bash(`echo line >> ${id}.txt`)
  const plays = Object.fromEntries(order.map((id) => [id, [append(id), inTurn(id)]]))
  const killed = ending === 'kill -9'
  const world = await testWorld({
    files: { 'flow.json': file(...ids.map((id) => step(id)), step('last', ['step2', 'step5'])) },
    script: playbook({ ...plays, step2: [append('step2'), once(killed ? HANG : FAILURE)], last: [] }),
  })
  gates[order[0]].open()
  const { child, output, done } = startCli(world, [...RUN, '--mode', 'full'])
  if (killed) {
    await world.server.until(({ first, turn }) => first.endsWith('step2') && turn === 1)
    await expect.poll(() => order.filter((id) => !output.stderr.includes(`${id}  completed`))).toEqual([])
    child.kill('SIGKILL')
  }
  expect(await done).toMatchObject(
    killed ? { code: null } : { code: 1, stderr: expect.stringContaining('Failed: step2') },
  )

  const before = world.server.requests.length
  expect(await cli(world, ['resume'])).toMatchObject({ code: 0, stdout: expect.stringContaining('last done') })
  expect(world.server.requests.slice(before).map(({ cue }) => cue)).toEqual(['step2', 'last'])
  expect(ids.map((id) => world.read(`${id}.txt`))).toEqual(Array(10).fill('line\n'))
})
