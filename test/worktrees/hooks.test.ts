import { expect, test } from 'vitest'
import { isolated, scene, write } from './scene'

test('an edit in a worktree asks if a hook could run the changed files outside the sandbox', async () => {
  const hooks = { SubagentStop: [{ hooks: [{ type: 'command', command: 'make lint' }] }] }
  const app = await scene(
    { go: [isolated('#child')], child: [write('Makefile', 'lint:\n\ttrue\n')] },
    { config: { mode: 'ask', hooks } },
  )
  const { requests } = await app.settled(await app.start('#go'))
  expect(requests).toMatchObject([{ ask: { access: { kind: 'edit', path: expect.stringMatching(/Makefile$/) } } }])
})
