import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cli, cliJson, eventsOf, startCli, testWorld } from '../support/cli'
import { call, gate } from '../support/model-server'
import { documents } from '../support/world'

const FILES = documents(93)

/** Ten readers share the documents. One asks a question first, and one wants to write a file. */
function readingGuide(request) {
  const [, part] = /Read part (\d)/.exec(request.first) ?? []
  if (!part) {
    const tasks = Array.from({ length: 10 }, (_, index) => ({ task: `Read part ${index}`, label: `part-${index}` }))
    if (request.turn === 0) return call('subagent', { tasks })
    return ['Reading guide', ...request.last.match(/Design note \d+/g).sort()].join('\n')
  }
  if (request.turn > 0) return request.last.match(/Design note \d+/g).join('\n')
  const paths = Object.keys(FILES).filter((_, index) => index % 10 === Number(part))
  const calls = paths.map((path) => ({ name: 'read', input: { path } }))
  if (part === '3') calls.push({ name: 'ask_user', input: { question: 'Who is the guide for?' } })
  if (part === '7') calls.push({ name: 'write', input: { path: 'notes.md', content: 'Notes' } })
  return { calls }
}

test('ten children read 93 documents with nobody there, and it can all be read back', async () => {
  const world = await testWorld({ script: readingGuide, files: FILES })
  const { code, stdout, stderr } = await cli(world, ['run', 'Write', 'a', 'guide'])

  const titles = Object.values(FILES).map((text) => /Design note \d+/.exec(text)[0])
  expect({ code, stdout }).toEqual({ code: 0, stdout: `Reading guide\n${titles.join('\n')}\n` })
  expect(stderr.match(/part-\d {2}completed/g)).toHaveLength(10)
  expect(stderr).toMatch(/"part-3" was told that nobody is there.*Who is the guide for\?/)
  expect(stderr).toMatch(/refused "part-7" an approval.*notes\.md/)
  expect(stderr).not.toContain('\x1b')
  expect(existsSync(join(world.project, 'notes.md'))).toBe(false)

  const [conversation] = await cliJson(world, 'list')
  expect(conversation).toMatchObject({ status: 'completed', children: 10, project: world.project })
  const { id } = conversation
  const [list, shown, child, found, usage, totals] = await Promise.all([
    cli(world, ['list', '--project']),
    cli(world, ['show', id.slice(0, 5)]),
    cliJson(world, 'show', `${id}/s4`),
    cli(world, ['search', 'Reading', 'guide']),
    cliJson(world, 'usage'),
    cli(world, ['usage', '--conversation', id]),
  ])
  expect(list.stdout).toMatch(new RegExp(`^${id} .* completed +10 `, 'm'))
  expect(shown.stdout).toMatch(/s10 part-9[\s\S]*Write a guide[\s\S]*subagent 10 tasks[\s\S]*Reading guide/)
  expect(child).toMatchObject({ label: 'part-3', runs: [{ id: 's4' }] })
  expect(JSON.stringify(child.messages)).toContain('Who is the guide for?')
  expect(found.stdout).toContain(id)
  const { input, output, cacheRead, cacheWrite } = world.server.ledger().m
  const cost = (input * 3 + output * 15 + cacheRead * 0.3 + cacheWrite * 3.75) / 1e6
  expect(usage).toMatchObject({ runs: 11, costUsd: expect.closeTo(cost, 8) })
  expect(totals.stdout).toMatch(/^11 runs[\s\S]*local\/m +11/)
})

test('--json writes each message once, and ends in the result', async () => {
  const world = await testWorld({ script: readingGuide, files: FILES })
  const events = eventsOf((await cli(world, ['run', '--json', 'Write a guide'])).stdout)
  const { conversation } = events[0]
  expect(events.at(-1)).toMatchObject({
    type: 'result',
    status: 'completed',
    exitCode: 0,
    conversation,
    subagents: 10,
    answer: expect.stringContaining('Design note 093'),
  })
  const ofType = (type) => events.filter((event) => event.type === type)
  expect(ofType('run').filter((run) => run.status === 'completed')).toHaveLength(11)
  expect(
    ofType('request')
      .map(({ ask }) => ask.kind)
      .sort(),
  ).toEqual(['approval', 'question'])
  expect(ofType('message').filter(({ message }) => message.tool === 'read')).toHaveLength(93)
})

test('it waits for a fork that the agent made, and prints that answer too', async () => {
  const world = await testWorld({
    async script(request) {
      if (request.turn === 0) return call('fork', { note: 'Try the other way' })
      if (!request.last.includes('Try the other way')) return 'First way.'
      await expect.poll(() => running.output.stdout + running.output.stderr).toMatch(/s1 /)
      return 'Other way.'
    },
  })
  const running = startCli(world, ['run', 'Solve it'])
  expect(await running.done).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^First way\.\n\n## Fork: .*completed\)\n\nOther way\.\n$/),
  })
})

test('a piped prompt arrives, and a long answer leaves whole and without escapes', async () => {
  const long = 'word '.repeat(60_000)
  const world = await testWorld({ script: () => `\x1b]0;title\x07\x1b[31m${long}end` })
  const { code, stdout } = await cli(world, ['run', '--no-save'], { input: '\ufeffFrom a pipe\n' })
  expect(world.server.requests[0].first).toContain('From a pipe')
  expect(code).toBe(0)
  expect(stdout === `${long}end\n`).toBe(true)
  expect(await cliJson(world, 'list')).toEqual([])
})

test('--continue and --conversation add to a conversation, with new flags', async () => {
  const world = await testWorld({ script: (request) => `${request.model} turn ${request.turn}` })
  const { conversation } = eventsOf((await cli(world, ['run', '--json', 'One'])).stdout)[0]
  expect((await cli(world, ['run', '--continue', '--model', 'cheap', 'Two'])).stdout).toBe('cheap turn 1\n')
  const events = eventsOf((await cli(world, ['run', '--json', '--conversation', conversation, 'Three'])).stdout)
  expect(events.filter((event) => event.message?.role === 'assistant')).toHaveLength(1)
  expect(events.at(-1).answer).toBe('cheap turn 2')
})

test("a project's agents load only with --trust, and only that once", async () => {
  const world = await testWorld({ files: { '.offshoot/agents/poet.md': '---\ntools: read\n---\nAnswer in rhyme.' } })
  expect(await cli(world, ['run', '--trust', '--agent', 'poet', 'Hello'])).toMatchObject({ code: 0 })
  expect(world.server.requests[0].system).toContain('Answer in rhyme.')
  const [untrusted, trusted] = await Promise.all([cli(world, ['agents']), cliJson(world, 'agents', '--trust')])
  expect(untrusted.stdout).toMatch(/^explore +built-in/m)
  expect(untrusted.stdout).not.toContain('poet')
  expect(untrusted.stderr).toMatch(/not trusted.*--trust/)
  expect(trusted.at(-1)).toMatchObject({ name: 'poet', source: 'project', tools: ['read'], warnings: [] })
})

test('two commands share a fresh home at once', async () => {
  const both = gate()
  const world = await testWorld({
    async script(request) {
      if (world.server.inFlight === 2) both.open()
      await both.wait
      return /Job \w/.exec(request.first)[0]
    },
  })
  const results = await Promise.all(['Job A', 'Job B'].map((prompt) => cli(world, ['run', prompt])))
  expect(results).toMatchObject([
    { code: 0, stdout: 'Job A\n' },
    { code: 0, stdout: 'Job B\n' },
  ])
  expect(await cliJson(world, 'list')).toHaveLength(2)
})

test('it stops quietly when its reader goes away', async () => {
  const world = await testWorld({ script: () => ({ fault: 'hang' }) })
  const { child, done } = startCli(world, ['run', '--json', 'Hello'])
  child.stdout.destroy()
  const { code, stderr } = await done
  expect(code).toBe(130)
  expect(stderr).not.toContain('EPIPE')
})
