import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { openApp } from '../support/engine'
import { call } from '../support/model-server'
import { writeFiles } from '../support/world'
import { scene } from '../worktrees/scene'
import { stage } from './stage'

const images = [
  {
    mediaType: 'image/png',
    data: 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  },
]

test('mentions, attachments and notes reach the model, and what was spent outlasts the conversation', async () => {
  const app = await openApp({ files: { 'lib/x.js': 'CONTENT-X', 'other.txt': 'OTHER' }, script: () => 'Done.' })
  const last = () => app.server.requests.at(-1).last
  const text = 'Ask @Explore about @lib/x.js, not @nothing\n\n<attached-file name="a">\n@other.txt\n</attached-file>'
  const run = await app.start(text)
  const expectUnderstood = async (key, number = '') => {
    expect((await app.settled(key)).runs[0].label).toBe(`Ask @Explore about @lib/x.js, not @nothing${number}`)
    expect(last()).toMatch(/agent "explore".*CONTENT-X/s)
    expect(last()).not.toContain('OTHER')
  }
  await expectUnderstood(run)

  const { messages } = await app.call('transcript', { run })
  const at = messages.find(({ message }) => message.source === 'person').id
  const fork = await app.call('fork', { run, at, replace: true, note: text, images })
  await expectUnderstood(fork, ' (2)')
  expect((await app.history(fork)).find(({ source }) => source === 'person')).toMatchObject({ shown: text, images })

  await app.call('compact', { run, note: 'Keep the file names' })
  await app.settled(run)
  expect(last()).toContain('Keep the file names')

  const before = await app.call('usage', {})
  for (const key of [run, fork]) await app.call('delete', { run: key })
  const { runs, costUsd, byOutcome } = await app.call('usage', {})
  expect([runs, costUsd]).toEqual([2, before.costUsd])
  expect(byOutcome).toMatchObject([{ name: 'deleted', runs: 2, costUsd: expect.closeTo(costUsd, 9) }])
})

test('a file that is named reaches attempts, and a subagent whose worktree is yet to be made', async () => {
  const app = await scene({ go: ['Tried.'] }, { files: { 'x.js': 'CONTENT-X', 'y.js': 'CONTENT-Y' } })
  const { key, runs } = await app.go('#go by @x.js', { attempts: { count: 2, pick: 'person' } })
  expect(app.server.requests.map(({ first }) => first)).toEqual(Array(2).fill(expect.stringContaining('CONTENT-X')))
  const attempt = runs.find(({ attemptOf }) => attemptOf).key
  await app.call('send', { run: attempt, text: 'And @y.js?' })
  await app.settled(key)
  const message = (await app.history(attempt)).findLast(({ source }) => source === 'person')
  expect(message).toMatchObject({ shown: 'And @y.js?', text: expect.stringContaining('CONTENT-Y') })
})

test('search finds results, questions, answers and words in a script without spaces', async () => {
  const submit = call('submit', { result: { findings: [{ text: 'a wombat' }] } })
  const app = await stage({ parts: { judge: [submit, 'Submitted.'] } })
  await app.lead.use('subagent', { task: 'judge', outputSchema: { type: 'object' } })
  await app.lead.reply(call('ask_user', { question: 'Which marsupial?' }))
  await app.answer(await app.request('question'), { kind: 'text', text: 'The numbat' })
  await app.lead.reply('我们修复了数据库连接的问题')
  await app.settled(app.root)
  for (const text of ['wombat', 'marsupial', 'numbat', '数据库'])
    expect(await app.call('search', { text }), text).toMatchObject([{ snippet: expect.stringContaining(text) }])
  expect(await app.call('search', { text: '库数' })).toEqual([])
})

test('a report to an agent that has stopped is listed as held until that gets a message', async () => {
  const app = await stage()
  await app.lead.reply(call('subagent', { task: 'slow' }))
  await app.actor('slow').asked()
  await app.call('interrupt', { run: app.root })
  await app.actor('slow').reply('Found it.')
  expect((await app.settled(app.root)).heldReports).toEqual([app.key('s1')])
  await app.send('s0', 'Well?')
  await app.lead.reply('Done.')
  expect((await app.settled(app.root)).heldReports).toEqual([])
})

test('the report of a finished child is held for its parent, a subagent that was stopped', async () => {
  const app = await stage({ parts: { leaf: 'Found it.' } })
  await app.lead.reply(call('subagent', { task: 'middle', tools: ['subagent'] }))
  await app.actor('middle').use('subagent', { task: 'leaf' })
  await app.call('stop', { run: app.key('s1') })
  await app.lead.reply('Done.')
  await app.settled(app.root)
  await app.send('s2', 'Look again')
  expect((await app.settled(app.root)).heldReports).toEqual([app.key('s2')])
  await app.send('s1', 'Well?')
  expect((await app.actor('middle').asked()).last).toMatch(/Found it.*Well\?/s)
})

test('a workflow that an agent started with an input is saved with its placeholder, and shadows no other', async () => {
  const steps = [{ id: 'look', task: 'say seen {{input}}' }]
  const app = await stage({
    config: { workflows: { approve: false } },
    prepare: ({ home }) => writeFiles(home, { 'workflows/first.json': JSON.stringify({ name: 'Audit', steps }) }),
  })
  expect((await app.lead.use('workflow', { name: 'Audit', input: 'src' })).text).toContain('seen src')
  const save = (name) => app.call('saveWorkflow', { run: app.key('s1'), name, overwrite: false })
  await expect(save('audit')).rejects.toThrow('is named "Audit" already')
  expect(readFileSync(await save('Copy'), 'utf8')).toContain('seen {{input}}')
})

test('agents that are saved, copied or deleted leave conversations working and rights as shown', async () => {
  const app = await openApp({ script: () => 'Done.' })
  const save = (fields) => app.call('saveAgent', { text: `---\ndescription: Mine\n${fields}\n---\nWork.` })
  const tools = async (name) => (await app.call('agentAccess', { name })).tools
  await expect(save('name: build\nmode: subagent')).rejects.toThrow('leads new conversations')
  await app.call('duplicateAgent', { name: 'explore', as: 'copy' })
  expect(await tools('copy')).toEqual(await tools('explore'))
  await save('name: differ\nmode: subagent\ntools: Bash(git diff:*)')
  expect(await tools('differ')).toMatchObject([{ name: 'bash', action: 'deny', excepted: true }])

  await save('name: lead\nmode: primary')
  const run = await app.start('go', { agent: 'lead' })
  await app.settled(run)
  await app.call('deleteAgent', { name: 'lead' })
  await app.call('configure', { run, model: 'local/cheap' })
  expect((await app.tree(run)).runs[0].profile).toMatchObject({ agent: 'lead', model: 'local/cheap' })
})

test('the older of two reports that were cut together can be read on', async () => {
  const long = (word) => `${`${word} `.repeat(20_000)}END-OF-${word}`
  const app = await stage()
  await app.lead.reply(call('subagent', { task: 'twice' }))
  await app.actor('twice').asked()
  await app.call('interrupt', { run: app.root })
  await app.actor('twice').reply(long('old'))
  await app.settled(app.root)
  await app.send('s1', 'Again')
  await app.actor('twice').reply(long('new'))
  await app.settled(app.root)
  await app.send('s0', 'Well?')
  const [, readOn] = (await app.lead.asked()).text.match(/\[Cut\. The rest: subagents (.*)\]/)
  const { text } = await app.lead.use('subagents', { ...JSON.parse(readOn), offset: 79_000 })
  expect(text).toContain('END-OF-old')
})
