import { expect, test } from 'vitest'
import { fillTemplate } from '../../src/engine/features/slash-commands/template'
import { openApp } from '../support/engine'
import { writeFiles } from '../support/world'

test('the engine lists the commands of each place, and tells a command from a message', async () => {
  const app = await openApp()
  const names = async (place) => (await app.call('slashCommands', { place })).map(({ name }) => name)
  expect(await names('new')).toEqual(['agent', 'model', 'supervise', 'workflow', 'usage'])
  expect(await names('editor')).toEqual(['budget'])

  for (const [place, text, parsed] of [
    ['conversation', ' /Fork  try a lock\n', { kind: 'command', name: 'fork', argument: 'try a lock' }],
    ['conversation', '/compact', { kind: 'command', name: 'compact', argument: '' }],
    ['new', '/compact', { kind: 'unknown', name: 'compact' }],
    ['conversation', '/etc/hosts is wrong', { kind: 'message' }],
    ['conversation', '/tmp is full', { kind: 'message' }],
    ['conversation', '/model is a folder\nLook in it', { kind: 'message' }],
    ['conversation', '/usage page crashes, please fix', { kind: 'message' }],
    ['conversation', '/subagents keep failing', { kind: 'message' }],
    ['conversation', '/subagents usage', { kind: 'command', name: 'subagents', argument: 'usage' }],
    ['conversation', '/fork one\ntwo', { kind: 'command', name: 'fork', argument: 'one\ntwo' }],
    ['editor', '/budget\n5 tokens', { kind: 'command', name: 'budget', argument: '5 tokens' }],
  ])
    expect(await app.call('parseMessage', { place, text }), text).toEqual(parsed)
})

test('a command file becomes the message, with its inline commands and files judged like any call', async () => {
  const app = await openApp({
    config: {
      permission: { bash: { 'echo *': 'allow', 'touch *': 'ask', 'rm *': 'deny' }, read: { 'hidden.txt': 'deny' } },
    },
    files: { 'a.txt': 'FILE-A', 'hidden.txt': 'HIDDEN', '.claude/commands/theirs.md': 'Theirs' },
  })
  const { project, userHome } = app.world
  writeFiles(userHome, {
    '.claude/commands/git/Fix.MD':
      '\ufeff---\r\nDescription: Fix: an issue\r\nmodel: opus\r\n---\r\nFix $1: !`echo got $2` !`rm a.txt` !`touch made` @a.txt, @hidden.txt @nobody',
    '.offshoot/commands/fork.md': 'Mine',
    '.claude/skills/tidy/SKILL.md': '---\ndescription: Tidy\ndisable-model-invocation: true\n---\nTIDY UP',
  })
  expect(await app.call('promptCommands', { project })).toMatchObject([
    { name: 'user:fork', warnings: [expect.stringContaining('taken')] },
    { name: 'git:Fix', description: 'Fix: an issue', source: 'claude', warnings: [expect.stringContaining('"model"')] },
    { name: 'tidy', warnings: [] },
  ])

  const run = await app.start('/fix 12 "a; b"')
  await app.answer(await app.untilTree(run, ({ requests }) => requests[0]), { kind: 'allow' })
  await app.settled(run)
  const { last } = app.server.requests[0]
  expect(last).toMatch(/Fix 12: got a; b \[rm a.txt: .*denied.*FILE-A.*denied/s)
  expect(last).not.toContain('HIDDEN')
  expect([app.world.read('a.txt'), app.world.read('made')]).toEqual(['FILE-A', ''])

  await app.call('send', { run, text: '/tidy the docs' })
  await app.settled(run)
  expect(app.server.requests[1].last).toContain('TIDY UP\n\nARGUMENTS: the docs')
})

test('arguments stay text', () => {
  expect(fillTemplate('$ARGUMENTS for $100', '!`ls` $1')).toEqual({ text: '!`ls` $1 for $100' })
  expect(fillTemplate('$0 then $1', 'a b').text).toBe('a then b')
  expect(fillTemplate('!`echo "x $1" $ARGUMENTS`', '$(id) b').pending.commands).toEqual([
    `echo "x "'$(id)'"" '$(id)' b`,
  ])
})
