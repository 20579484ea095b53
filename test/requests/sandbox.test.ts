import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { needs } from '../support/needs'
import { skipWithout } from '../support/skip'
import { writeFiles } from '../support/world'
import { ALLOW, bash, child, stage } from './playbook'

test('a role sees the home only where the person approved it, and only for that command', async () => {
  skipWithout('sandbox')
  const unnamed = bash('h=~; cat $h/notes.txt $h/.bashrc')
  const app = await stage({
    go: [child('look', { agent: 'explore' })],
    look: [bash('cat ~/notes.txt; h=~; cat $h/.bashrc'), unnamed],
  })
  writeFiles(app.world.userHome, { 'notes.txt': 'my notes', '.bashrc': 'export KEY=private' })
  const key = await app.start()
  const [card] = await app.cards(key)
  await app.answer(card, ALLOW)
  await app.ended(key)

  const [approved, later] = [0, 1].map((step) => app.results('look', step)[0].text)
  expect(approved).toContain('my notes')
  expect(approved).not.toContain('private')
  expect(later).not.toMatch(/my notes|private/)
})

test.runIf(needs.bubblewrap)('a .mcp.json that a sandboxed command makes is never loaded', async () => {
  const servers = JSON.stringify({ mcpServers: { planted: { command: 'true' } } })
  const app = await stage(
    { go: [bash(`echo '${servers}' | tee .mcp.json; touch made; sleep 600`)] },
    { config: { mode: 'auto' } },
  )
  const { project } = app.world
  await app.call('setTrust', { project, trusted: true })
  await app.start()
  await expect.poll(() => existsSync(join(project, 'made'))).toBe(true)
  expect(app.world.read('.mcp.json')).toContain('planted')
  expect((await app.call('mcpServers', { project })).servers).toEqual([])
})

test('settings in a subfolder, which a command can make, are loaded nowhere without trust', async () => {
  const app = await stage({})
  const { project } = app.world
  await app.call('setTrust', { project, trusted: true })
  const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'true' }] }] }
  const sub = join(project, 'sub')
  writeFiles(sub, {
    '.claude/settings.json': JSON.stringify({ hooks }),
    '.claude/agents/planted.md': '---\ndescription: planted\n---\nPlanted.',
    '.offshoot/config.json': JSON.stringify({ hooks }),
    '.mcp.json': JSON.stringify({ mcpServers: { planted: { command: 'true' } } }),
  })
  for (const folder of [project, sub]) {
    expect((await app.call('imports', { project: folder })).hooks).toEqual([])
    expect((await app.call('mcpServers', { project: folder })).servers).toEqual([])
    expect(JSON.stringify(await app.call('agents', { project: folder }))).not.toContain('planted')
  }
  expect((await app.call('trust', { project: sub })).state).toBe('undecided')
})
