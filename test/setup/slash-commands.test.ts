import { expect, test } from 'vitest'
import { openApp } from '../support/engine'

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
    ['editor', '/budget\n5 tokens', { kind: 'command', name: 'budget', argument: '5 tokens' }],
  ])
    expect(await app.call('parseMessage', { place, text }), text).toEqual(parsed)
})
