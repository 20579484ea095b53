import { expect, test } from 'vitest'
import { APIS, call } from '../support/model-server'
import { documents } from '../support/world'
import { reportsIn, stage, statuses, taskOf, tasks } from './stage'

const paths = Object.keys(documents(4))

test.each(APIS)('children read side by side and the parent gets their reports, on %s', async (api) => {
  const reads = (request) => taskOf(request).split(' ').slice(1)
  const app = await stage({
    api,
    model: { reasoning: true },
    files: documents(4),
    parts: {
      go: [
        {
          thinking: 'Two readers.',
          ...call('subagent', { tasks: tasks(`read ${paths[0]} ${paths[1]}`, `read ${paths[2]} ${paths[3]}`) }),
        },
        (request) => ({ thinking: 'Join them.', text: request.last.match(/Design note \d+/g).join(), split: 7 }),
      ],
      read: [
        (request) => ({ thinking: 'Both.', calls: reads(request).map((path) => ({ name: 'read', input: { path } })) }),
        (request) =>
          request.last
            .match(/Design note \d+/g)
            .sort()
            .join(' and '),
      ],
    },
  })
  const tree = await app.settled(app.root)

  expect(statuses(tree)).toEqual(['completed', 'completed', 'completed'])
  expect(await app.call('reply', { run: app.root })).toBe(
    'Design note 001,Design note 002,Design note 003,Design note 004',
  )
  const requests = app.requestsOf('go')
  const replies = (await app.history(app.root)).filter(({ role }) => role === 'assistant')
  expect(replies.map(({ blocks }) => blocks[0])).toMatchObject([
    { type: 'thinking', text: 'Two readers.' },
    { type: 'thinking', text: 'Join them.' },
  ])
  for (const [index, { usage }] of requests.entries()) {
    const dollars = (usage.input * 3 + usage.output * 15 + usage.cacheRead * 0.3 + usage.cacheWrite * 3.75) / 1e6
    expect(replies[index].usage).toEqual(usage)
    expect(replies[index].costUsd).toBeCloseTo(dollars, 9)
  }
  expect(requests[1].usage.cacheRead).toBeGreaterThan(0.9 * (requests[0].usage.input + requests[0].usage.cacheWrite))
  expect(await app.call('usage', {})).toMatchObject({ runs: 3, ...app.server.ledger().m })
})

test("a child's request holds its assignment and nothing of the parent's conversation", async () => {
  const app = await stage({ files: { 'a.txt': 'PRIVATE-FILE' } })
  await app.lead.use('read', { path: 'a.txt' })
  await app.lead.reply('PRIVATE-REPLY')
  await app.send('s0', 'PRIVATE-MESSAGE')
  await app.lead.reply({
    text: 'PRIVATE-PLAN',
    ...call('subagent', { tasks: tasks('work on it', 'say PRIVATE-SIBLING') }),
  })
  const request = await app.actor('work').asked()

  expect(request.raw).not.toContain('PRIVATE')
  expect(request.system).toMatch(/No person reads along/)
  expect(request.system).not.toContain('Talking to the person')
  expect(app.requestsOf('go')[0].system).toContain('Talking to the person')
  const assignment = await app.call('assignment', { run: app.key('s1') })
  expect(request.system).toContain(assignment.prompt.system)
  expect(assignment.messages.join('\n')).toBe(request.first)
  expect(assignment.prompt.tools.map(({ name }) => name)).toEqual(request.tools)
})

test('a report opens with its facts, then gives the answer, the tools used and the files changed', async () => {
  const write = call('write', { path: 'out.txt', content: 'x' })
  const app = await stage({
    config: { mode: 'full' },
    parts: { work: [write, call('bash', { command: 'echo "flag=$OFFSHOOT_SUBAGENT."' }), ({ last }) => last] },
  })
  const { text } = await app.lead.use('subagent', { task: 'work', label: '\x1b[31mwriter\x1b[0m' })

  expect(reportsIn(text)).toHaveLength(1)
  expect(text.split('\n')[0]).toMatch(/\[writer\] s1 completed · \d+s · 3 turns · ↑\S+ ↓\d+ · \$0\.\d+ · local\/m$/)
  expect(text).toMatch(/flag=1\.[\s\S]*Tools used: write ×1, bash ×1\nFiles changed: out\.txt/)
  expect((await app.lead.use('bash', { command: 'echo "flag=$OFFSHOOT_SUBAGENT."' })).text).toContain('flag=.')
})

test('siblings with a large cold prefix let one go first, and read it from the cache', async () => {
  const app = await stage({ files: { 'AGENTS.md': 'Keep to the house style. '.repeat(1200) } })
  await app.lead.use('subagent', { tasks: tasks('say a', 'say b', 'say c', 'say d') })

  const cached = app.requestsOf('say').map(({ usage }) => usage.cacheRead > 7000)
  expect(cached).toEqual([false, true, true, true])
})
