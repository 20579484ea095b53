import { expect, test } from 'vitest'
import { after, byLabel, child, stage } from '../requests/playbook'
import { call, gate } from '../support/model-server'

test('blank optional fields, and lists or numbers written as strings, mean what they evidently mean', async () => {
  const app = await stage(
    {
      go: [
        call('subagent', { task: '', agent: '', reports: [], tasks: JSON.stringify([{ task: 'a', model: null }]) }),
        call('subagents', { action: 'status', ids: 's1', offset: '2' }),
      ],
      a: [call('edit', { path: 'f', old: 'two\n', new: '' }), call('bash', { command: 'cat f', job: '' }), 'abcdef'],
    },
    { files: { f: 'one\ntwo\n' }, config: { mode: 'full' } },
  )
  await app.play('go')
  expect(app.results('a', 1)[0].text).toMatch(/^one\n\n/)
  expect(app.results('go', 1)[0].text).toMatch(/\ncdef\n/)
})

test('one entry of a call can go on in the background while the call waits for the rest', async () => {
  const slow = gate()
  const app = await stage({
    go: [call('subagent', { tasks: [{ task: 'quick' }, { task: 'slow', mode: 'background' }] })],
    slow: [after(slow, 'late')],
  })
  const key = await app.start()
  const { last } = await app.server.until(({ results }) => results[0]?.name === 'subagent')
  expect(last).toMatch(/s1 completed.*s2 running/s)
  slow.open()
  await app.ended(key)
  expect(app.server.requests.at(-1).last).toContain('late')
})

test('a coordinator hands on no tool that its own parent lacks', async () => {
  const app = await stage({
    go: [child('a', { tools: ['read', 'subagent'] })],
    a: [child('b', { tools: ['subagent'] })],
    b: [child('c', { tools: ['write'] }), child('d')],
  })
  const { runs } = await app.play('go')
  expect(app.results('b')[0].text).toContain('cannot give a child "write"')
  const { prompt } = await app.call('assignment', { run: byLabel(runs).d.key })
  expect(prompt.tools.map(({ name }) => name)).toEqual(['read'])
})
