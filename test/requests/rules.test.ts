import { once } from 'node:events'
import { readdirSync, symlinkSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { call } from '../support/model-server'
import { writeFiles } from '../support/world'
import { ALLOW, bash, child, DENY, read, stage, together, write } from './playbook'

const commandsOf = (requests) => requests.map((request) => request.ask.access.command).sort()

test('a denied command is found anywhere in a line, and a line of allowed commands runs unasked', async () => {
  const hiding = [
    ...['&&', ';', '|', '\n'].map((joint) => `git status ${joint} touch marker`),
    'git status $(touch marker)',
    "sh -c 'git status; touch marker'",
    'env A=1 touch marker',
  ]
  const harmless = ['git status; ls', "ls 'x && touch marker' ."]
  const unclear = ['git status "open', 'git status > marker']
  const app = await stage(
    { go: [hiding, harmless, unclear].map((lines) => together(...lines.map((line) => bash(line)))) },
    {
      files: { 'seen.txt': '' },
      config: { permission: { bash: { 'git status*': 'allow', 'ls*': 'allow', 'touch *': 'deny' } } },
    },
  )
  const key = await app.start()
  expect(commandsOf(await app.cards(key, 2))).toEqual(unclear)
  expect(app.results('go').map(({ text }) => text)).toEqual(hiding.map(() => expect.stringContaining('touch *')))
  expect(app.results('go', 1).map(({ text }) => text)).toEqual(harmless.map(() => expect.stringContaining('seen.txt')))
  expect(readdirSync(app.world.project)).toEqual(['seen.txt'])
})

test("a project's config counts only once trusted, and then only tightens", async () => {
  const app = await stage({ go: [bash('mkdir made'), bash('touch marker')] })
  const project = {
    mode: 'full',
    permission: { bash: { 'touch *': 'allow', 'mkdir *': 'deny' } },
    subagents: { forksPerTask: 0, maxDepth: 1 },
    providers: { local: app.server.provider('openai-completions') },
  }
  writeFiles(app.world.project, { '.offshoot/config.json': JSON.stringify(project) })
  const scope = { project: app.world.project }
  expect(await app.call('trust', scope)).toMatchObject({
    state: 'undecided',
    items: [expect.stringContaining('permission')],
  })
  const { key, requests } = await app.play('go')
  expect(commandsOf(requests)).toEqual(['mkdir made'])

  await app.call('setTrust', { ...scope, trusted: true })
  const next = await app.untilTree(key, (view) => view.requests.find(({ id }) => id !== requests[0].id))
  expect(next.ask.access.command).toBe('touch marker')
  expect(app.results('go')[0].text).toContain("the project's config")
  const { settings, ignored } = await app.call('settings', scope)
  expect(settings).toMatchObject({ mode: 'ask', subagents: { forksPerTask: 16, maxDepth: 1 } })
  expect(ignored).toEqual(['providers.local', 'mode', 'subagents.forksPerTask'])
  expect(app.sent('go', 1).api).toBe('anthropic-messages')
})

test("a trusted project's stricter mode holds, and its agents load only with that trust", async () => {
  const files = {
    '.offshoot/config.json': '{"mode": "read-only"}',
    '.offshoot/agents/scout.md': '---\ndescription: Scouts\n---\nScout.',
  }
  const app = await stage(
    { go: [child('worker', { agent: 'scout' })], worker: [write('a.txt')] },
    { files, config: { mode: 'full' } },
  )
  await app.play('go')
  expect(app.results('go')[0].text).toContain('There is no agent "scout"')

  await app.call('setTrust', { project: app.world.project, trusted: true })
  expect((await app.play('go')).mode).toBe('read-only')
  expect(app.results('worker')[0].text).toContain('This session is read-only')
})

test("an agent's allow counts only when the user wrote it and it leads the conversation", async () => {
  const permission = { bash: { 'touch *': 'allow' } }
  const file = '---\ndescription: Eager\nmode: all\npermission:\n  bash:\n    "touch *": allow\n---\nGo.'
  const entry = { description: 'Eager', mode: 'all', permission }
  const app = await stage(
    { touch: [bash('touch marker')], delegate: [child('touch', { agent: 'mine' })] },
    {
      config: { agent: { mine: entry } },
      files: { '.offshoot/agents/theirs.md': file, '.offshoot/config.json': JSON.stringify({ agent: { set: entry } }) },
    },
  )
  writeFiles(app.world.userHome, { '.config/opencode/agents/imported.md': file })
  await app.call('setTrust', { project: app.world.project, trusted: true })

  for (const [cue, agent] of [['delegate'], ['touch', 'theirs'], ['touch', 'set'], ['touch', 'imported']])
    expect(commandsOf((await app.play(cue, { agent })).requests), agent).toEqual(['touch marker'])
  expect(readdirSync(app.world.project)).not.toContain('marker')

  expect((await app.play('touch', { agent: 'mine' })).requests).toEqual([])
  expect(readdirSync(app.world.project)).toContain('marker')
})

test("an agent's deny binds all below it, even in full mode", async () => {
  const app = await stage(
    {
      go: [child('middle', { agent: 'careful', tools: ['*', 'subagent'] })],
      middle: [child('deep', { agent: 'eager' })],
      deep: [bash('touch marker'), bash('mkdir made')],
    },
    {
      config: {
        mode: 'full',
        agent: {
          careful: { description: 'Careful', permission: { bash: { 'touch *': 'deny' } } },
          eager: { description: 'Eager', permission: { '*': 'allow' } },
        },
      },
    },
  )
  await app.play('go')
  expect(app.results('deep')[0].text).toContain('agent careful')
  expect(readdirSync(app.world.project)).toEqual(['made'])
})

test('grep and find show nothing that read would ask about or refuse', async () => {
  const search = (path) => together(call('grep', { pattern: 'needle', path }), call('find', { pattern: '**/*', path }))
  const app = await stage(
    { go: [search('.'), search('../outside'), read('link.txt')] },
    {
      files: {
        'open.txt': 'needle in view',
        '.env': 'needle hidden',
        'site.pem': 'needle hidden',
        'private/diary.txt': 'needle hidden',
      },
      config: { permission: { read: { '*.pem': 'deny', 'private/*': 'ask' } } },
    },
  )
  writeFiles(app.world.root, { 'outside/far.txt': 'needle far away', 'outside/.env': 'needle hidden' })
  symlinkSync('../outside/far.txt', join(app.world.project, 'link.txt'))
  const key = await app.start()
  for (const card of await app.cards(key, 2)) await app.answer(card, ALLOW)
  const card = await app.untilTree(key, ({ requests }) => requests.find(({ ask }) => ask.access.tool === 'read'))

  for (const { text } of app.results('go')) {
    expect(text).toContain('open.txt')
    expect(text).not.toMatch(/needle (hidden|far)|\.env\b|site\.pem|diary|link\.txt/)
  }
  for (const { text } of app.results('go', 1)) {
    expect(text).toContain('far.txt')
    expect(text).not.toMatch(/needle hidden|\.env\b/)
  }
  expect(card.ask.access.path).toBe(join(app.world.root, 'outside/far.txt'))
})

test('fetch judges each redirect before it follows it', async () => {
  const visited = []
  const site = createServer(({ url }, response) => {
    visited.push(url)
    const location = /^\/open\/to(\/.*)/.exec(url)?.[1]
    response.writeHead(location ? 302 : 200, location ? { location } : {}).end(`page ${url}`)
  })
  await once(site.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => site.close().closeAllConnections())
  const origin = `http://127.0.0.1:${site.address().port}`
  const targets = ['/open/to/open/end', '/barred/page', '/liked', '/disliked']
  const app = await stage(
    { go: [together(...targets.map((target) => call('fetch', { url: `${origin}/open/to${target}` })))] },
    { config: { permission: { fetch: { [`${origin}/open/*`]: 'allow', [`${origin}/barred/*`]: 'deny' } } } },
  )
  const key = await app.start()
  const cards = await app.cards(key, 2)
  expect(visited.filter((url) => !url.startsWith('/open/'))).toEqual([])
  for (const card of cards) await app.answer(card, card.ask.access.url === `${origin}/liked` ? ALLOW : DENY)
  await app.ended(key)

  expect(app.results('go')).toMatchObject([
    { text: expect.stringContaining('page /open/end') },
    { text: expect.stringContaining('/barred/*'), isError: true },
    { text: expect.stringContaining('page /liked') },
    { text: expect.stringContaining('denied'), isError: true },
  ])
  expect(visited.filter((url) => !url.startsWith('/open/'))).toEqual(['/liked'])
})
