import { rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { call } from '../support/model-server'
import { writeFiles } from '../support/world'
import { stage, tasks } from './stage'

test("AGENTS.md, else CLAUDE.md, reaches every run, and a cwd's own file joins it", async () => {
  const app = await stage({
    files: {
      'AGENTS.md': '\ufeffROOT-RULE\r\n',
      'CLAUDE.md': 'SHADOWED',
      'pkg/CLAUDE.md': 'PKG-RULE',
      'pkg/a.txt': 'inner',
    },
    parts: { inner: [call('read', { path: 'a.txt' }), ({ last }) => last] },
  })
  const { text } = await app.lead.use('subagent', {
    tasks: tasks({ task: 'say x', agent: 'explore' }, { task: 'inner', cwd: 'pkg' }),
  })

  const rules = (name) => app.requestsOf(name)[0].system.match(/ROOT-RULE|PKG-RULE|SHADOWED/g)
  expect(['go', 'say', 'inner'].map(rules)).toEqual([['ROOT-RULE'], ['ROOT-RULE'], ['ROOT-RULE', 'PKG-RULE']])
  expect(text).toMatch(/inner\n+Tools used: read/)
})

test('an AGENTS.md that links out of the project is not sent', async () => {
  const prepare = ({ root, project }) => {
    writeFiles(root, { 'private.txt': 'PRIVATE' })
    symlinkSync(join(root, 'private.txt'), join(project, 'AGENTS.md'))
  }
  const app = await stage({ prepare })
  expect((await app.lead.asked()).raw).not.toContain('PRIVATE')
})

test('an edit, a removed last line and a deletion each reach the next message once, and leave the prefix alone', async () => {
  const app = await stage({ files: { 'AGENTS.md': 'Use tabs.' } })
  const { system } = await app.lead.asked()
  const next = async () => {
    await app.lead.reply('ok')
    await app.settled(app.root)
    await app.send('s0', 'next')
    const request = await app.lead.asked()
    expect(request.system).toBe(system)
    return request.last
  }

  writeFiles(app.world.project, { 'AGENTS.md': 'Use spaces.\nNever run tests.' })
  expect(await next()).toContain('Use spaces.\nNever run tests.')
  expect(await next()).toBe('next')
  writeFiles(app.world.project, { 'AGENTS.md': 'Use spaces.' })
  expect.soft(await next()).toContain('Use spaces.')
  rmSync(join(app.world.project, 'AGENTS.md'))
  expect.soft(await next()).toContain('instructions')
  expect(await next()).toBe('next')
})
