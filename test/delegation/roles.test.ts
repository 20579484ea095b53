import { expect, test } from 'vitest'
import { call } from '../support/model-server'
import { stage, tasks } from './stage'

const outputSchema = { type: 'object', required: ['n'], properties: { n: { type: 'integer' } } }

test('a result that does not fit goes back to the child, and one that fits ends it', async () => {
  const app = await stage()
  const result = app.lead.use('subagent', { task: 'count', outputSchema, tools: ['none'] })
  const child = app.actor('count')

  expect((await child.asked()).body.tools).toMatchObject([
    { name: 'submit', input_schema: { properties: { result: outputSchema } } },
  ])
  expect(await child.use('submit', { result: { n: 'two' } })).toMatchObject({
    isError: true,
    text: expect.stringContaining('result/n must be integer'),
  })
  await child.reply(call('submit', { result: { n: 2 } }))
  expect((await result).text).toMatch(/s1 completed[\s\S]*\{"n":2\}/)
  expect(app.requestsOf('count')).toHaveLength(2)
})

test('a child that never submits a fitting result ends incomplete, and any JSON value can be a result', async () => {
  const app = await stage({
    parts: { chatty: 'It is two.', wrong: call('submit', { result: {} }), falsy: call('submit', { result: false }) },
  })
  const { text } = await app.lead.use('subagent', {
    outputSchema,
    tasks: tasks('chatty', 'wrong', { task: 'falsy', outputSchema: { type: 'boolean' } }),
  })

  expect(text).toMatch(/s1 incomplete[\s\S]*It is two\.[\s\S]*s2 incomplete[\s\S]*s3 completed.*\nfalse/)
  expect(app.server.requests.length).toBeLessThan(20)
})

test('a role changes nothing, and cannot delegate, fork or ask, whatever the call and the mode allow', async () => {
  const attempts = {
    write: { path: 'a.txt', content: 'changed' },
    edit: { path: 'a.txt', old: 'kept', new: 'changed' },
    subagent: { task: 'say x' },
    fork: { note: 'x' },
    ask_user: { question: 'May I?' },
  }
  const app = await stage({ config: { mode: 'full' }, files: { 'a.txt': 'kept' } })
  const roles = ['explore', 'planner', 'review']
  await app.lead.reply(
    call('subagent', { tools: ['*', 'subagent'], tasks: roles.map((agent) => ({ task: agent, agent })) }),
  )

  for (const role of roles.map(app.actor)) {
    expect((await role.asked()).tools.filter((tool) => tool in attempts)).toEqual([])
    for (const [name, input] of Object.entries(attempts))
      expect((await role.use(name, input)).text).toContain('This session is read-only')
    expect((await role.use('read', { path: 'a.txt' })).text).toContain('kept')
  }
  await app.actor('explore').use('bash', { command: 'echo changed > a.txt' })
  expect(app.world.read('a.txt')).toBe('kept')
  expect((await app.tree(app.root)).runs).toHaveLength(4)
})

test('a review returns its verdict and findings', async () => {
  const review = {
    verdict: 'does_not_hold',
    findings: [{ path: 'a.ts', line: 3, severity: 'high', text: 'Off by one' }],
  }
  const app = await stage({
    parts: { check: [call('submit', { result: { verdict: 'fine' } }), call('submit', { result: review })] },
  })
  const { text } = await app.lead.use('subagent', { task: 'check', agent: 'review' })

  expect(text).toMatch(/s1 completed.*\nVerdict: does_not_hold\n.*Off by one/)
  expect(await app.call('reports', { run: app.key('s1') })).toMatchObject([{ result: review }])
})

test('a planner returns steps, and a plan without any goes back to it', async () => {
  const plan = {
    name: 'p',
    why: 'Read first.',
    steps: [
      { id: 'a', task: 'Read' },
      { id: 'b', task: 'Fix', needs: ['a'] },
    ],
  }
  const app = await stage({
    parts: { design: [call('submit', { result: { ...plan, steps: [] } }), call('submit', { result: plan })] },
  })
  expect((await app.lead.use('subagent', { task: 'design', agent: 'planner' })).text).toContain(JSON.stringify(plan))
})
