import { expect, test } from 'vitest'
import { startCliInTerminal, testWorld } from '../support/cli'
import { call, gate } from '../support/model-server'

test("a child's question and approvals are answered on the terminal", async () => {
  const steps = [
    call('ask_user', { question: 'Which colour?', options: ['red', 'green'] }),
    call('bash', { command: 'touch a\u202eb' }),
    call('write', { path: 'one.txt', content: 'first line\n' }),
    call('write', { path: 'two.txt', content: 'second line\n' }),
    'Painted.',
  ]
  const typedAhead = gate()
  const world = await testWorld({
    async script(request) {
      await typedAhead.wait
      if (request.first.includes('Paint it')) return steps[request.turn]
      return request.turn === 0 ? call('subagent', { task: 'Paint it', label: 'painter' }) : 'All done.'
    },
  })
  const terminal = startCliInTerminal(world, ['run', 'Decorate'])
  terminal.type('stray\rkeys')
  await terminal.see('keys')
  typedAhead.open()

  expect(await terminal.see('Answer: ')).toMatch(/Question from painter\s+Which colour\?\s+1\. red\s+2\. green/)
  terminal.type('2\r')
  expect(await terminal.see('Allow? ')).toMatch(/Approval from painter[\s\S]*touch a\\u\{202E\}b/)
  terminal.type('\r')
  await terminal.see('Type one of')
  terminal.type('n use the editor\r')
  await terminal.see('+first line')
  expect(await terminal.see('Allow? ')).toContain('a  always in this project: all edits')
  terminal.type('c\r')
  await terminal.see('All done.')

  expect(await terminal.exitCode).toBe(0)
  expect([world.read('one.txt'), world.read('two.txt')]).toEqual(['first line\n', 'second line\n'])
  const { messages } = world.server.requests.find((request) => request.turn === 4)
  const [answer, denial] = messages.filter((message) => message.role === 'tool')
  expect(answer.text).toContain('green')
  expect(denial.text).toContain('use the editor')
})

test('a budget is raised on the terminal, and Ctrl+C at a prompt exits 130', async () => {
  const world = await testWorld({
    script: ({ turn }) =>
      turn === 0 ? { ...call('ls'), usage: { output: 100_000 } } : call('ask_user', { question: 'More?' }),
  })
  const terminal = startCliInTerminal(world, ['run', '--budget', '1', 'Spend'])
  await terminal.see('New total in dollars')
  terminal.type('1.20\r')
  await terminal.see('Type an amount above $1.5')
  terminal.type('$5\r')
  await terminal.see('Answer: ')
  terminal.type('\x03')
  await terminal.see('To go on: offshoot resume')
  expect(await terminal.exitCode).toBe(130)
})

test('the live tree is redrawn in place and never outgrows the terminal', async () => {
  const finish = gate()
  const world = await testWorld({
    async script(request) {
      const tasks = Array.from({ length: 30 }, () => ({ task: 'Small job' }))
      if (request.first.includes('Small job')) await finish.wait
      else if (request.turn === 0) return call('subagent', { tasks })
      return 'Done.'
    },
  })
  const terminal = startCliInTerminal(world, ['run', 'Fan out'], { rows: 10 })
  await terminal.see('14 queued')
  finish.open()
  await terminal.see('… and 24 completed')
  expect(await terminal.exitCode).toBe(0)
  const linesErased = [...terminal.raw().matchAll(/\[(\d+)F/g)].map(([, count]) => Number(count))
  expect(Math.max(...linesErased)).toBe(8)
})
