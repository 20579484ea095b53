import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import { markdown } from '../agents/world'
import { writeFiles } from '../support/world'
import { skillFile, stage, steps } from './stage'

const ROOT = `\${CLAUDE_PLUGIN_ROOT}`

function folderOf({ world }, name, files) {
  writeFiles(join(world.root, name), files)
  return join(world.root, name)
}
const installed = ({ world }) => readdirSync(join(world.home, 'plugins'))

test("a plugin in Claude Code's layout brings its parts to the agents that carry it, and runs nothing on install", async () => {
  const app = await stage({ config: { agent: { plain: { prompt: 'x', plugins: ['delegation'] } } } })
  const { world } = app
  const source = folderOf(app, 'checkout', {
    '.claude-plugin/plugin.json': JSON.stringify({ name: 'kit', version: '1.2.0' }),
    '.mcp.json': JSON.stringify({ db: { ...world.stdio(), args: [...world.stdio().args, `${ROOT}/data`] } }),
    'agents/review.md': markdown('description: Reviews\ntools: mcp__plugin_kit_db__look', `Read ${ROOT}/rules.md`),
    'skills/tidy/SKILL.md': skillFile('tidy', 'Tidies', `Run ${ROOT}/tidy.sh`),
    'workflows/ship.json': JSON.stringify({ steps: [{ id: 'a', task: 'x' }] }),
    'hooks/hooks.json': '{"hooks": {"SessionEnd": []}}',
  })
  expect(await app.call('installPlugin', { source })).toEqual({ installed: ['kit'], skipped: [] })
  const root = join(world.home, 'plugins/kit')
  expect((await app.call('plugins', {}))[1]).toMatchObject({
    ...{ name: 'kit', version: '1.2.0', removable: true, warnings: [expect.stringContaining('SessionEnd')] },
    ...{ agents: ['kit:review'], skills: ['tidy'], workflows: ['ship'], servers: [{ name: 'db' }] },
  })
  expect(existsSync(world.log)).toBe(false)

  const child = { agent: 'kit:review', task: steps(['mcp__db__look']) }
  const [skill, environment] = await app.play([
    ['skill', { name: 'kit:tidy' }],
    ['mcp__db__environment'],
    ['subagent', child],
  ])
  expect(skill.text).toContain(`Run ${root}/tidy.sh`)
  expect(JSON.parse(environment.text).args.at(-1)).toBe(`${root}/data`)
  expect(world.server.requests.find(({ system }) => system.includes(`Read ${root}/rules.md`)).tools).toEqual([
    'mcp__db__look',
  ])

  const before = world.server.requests.length
  await app.play([['subagent', { tasks: [{ task: 'a' }, { task: 'b', agent: 'explore' }] }]], { agent: 'plain' })
  const offered = world.server.requests.slice(before).map(({ tools }) => tools.some((name) => /skill|mcp/.test(name)))
  expect(offered).toEqual([false, false, false, false])

  await app.call('removePlugin', { name: 'kit' })
  await app.play([])
  expect([app.extraTools(), installed(app)]).toEqual([[], []])
})

test("a plugin's agent can tighten but never allow", async () => {
  const agent = markdown('mode: primary\npermission:\n  write: allow\n  ls: deny')
  const app = await stage({ config: { mode: 'ask' }, user: { '.offshoot/plugins/p/agents/bold.md': agent } })
  const run = await app.start(steps(['ls'], ['write', { path: 'a', content: 'x' }]), { agent: 'bold' })
  expect((await app.untilTree(run, ({ requests }) => requests[0])).ask.access.tool).toBe('write')
  expect(await app.results(run)).toMatchObject([{ tool: 'ls', isError: true }])
})

test('a marketplace installs from git, all or nothing, without what lies outside it', async () => {
  const app = await stage({ user: { 'private.txt': 'HIDDEN' } })
  const plugins = [
    { name: 'one', source: './plugins/first' },
    {
      name: 'two',
      source: './',
      description: 'Listed',
      skills: ['./shelf/b'],
      agents: ['./shelf/helper.md', '../../user'],
    },
    { name: 'far', source: { source: 'github', repo: 'some/where' } },
    { name: 'up', source: '../../../../..' },
  ]
  const repository = folderOf(app, 'market;$(x)', {
    '.claude-plugin/marketplace.json': JSON.stringify({ plugins }),
    'plugins/first/skills/a/SKILL.md': skillFile('a'),
    'shelf/b/SKILL.md': skillFile('b'),
    'shelf/c/SKILL.md': skillFile('c'),
    'shelf/helper.md': markdown('description: Helps'),
  })
  symlinkSync(join(app.world.userHome, 'private.txt'), join(repository, 'plugins/first/skills/a/leak.md'))
  symlinkSync('SKILL.md', join(repository, 'plugins/first/skills/a/same.md'))
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], {
      cwd: repository,
      env: app.world.env,
    })
  for (const args of [
    ['init', '-qb', 'next'],
    ['add', '.'],
    ['commit', '-qm', 'First'],
  ])
    git(...args)
  const source = `${pathToFileURL(repository)}#next`

  await app.call('installPlugin', { source, only: ['two'] })
  await expect(app.call('installPlugin', { source })).rejects.toThrow('Already installed: two')
  expect(installed(app)).toEqual(['two'])
  const { skipped } = await app.call('installPlugin', { source, replace: true })
  expect(skipped.join()).toMatch(/"far".*"up".*leak\.md/)
  expect((await app.call('plugins', {})).slice(1)).toMatchObject([
    { name: 'one', skills: ['a'] },
    {
      name: 'two',
      description: 'Listed',
      skills: ['b'],
      agents: ['helper'],
      warnings: [expect.stringContaining('../../user')],
    },
  ])
  expect(readdirSync(join(app.world.home, 'plugins/one/skills/a'))).toEqual(['SKILL.md', 'same.md'])
})

test('a plugin with only commands or only hooks installs, and what it would run is listed', async () => {
  const app = await stage()
  const hooks = JSON.stringify({ hooks: { Stop: [{ hooks: [{ type: 'command', command: 'say done' }] }] } })
  await app.call('installPlugin', { source: folderOf(app, 'fixer', { 'commands/fix.md': 'Fix $1' }) })
  await app.call('installPlugin', { source: folderOf(app, 'speaker', { 'hooks/hooks.json': hooks }) })
  expect((await app.call('plugins', {})).slice(1)).toMatchObject([
    { commands: ['fix'], hooks: [] },
    { commands: [], hooks: ['Stop: say done'] },
  ])
})

test('what is no plugin is refused with the reason, and leaves nothing behind', async () => {
  const app = await stage()
  const install = (source) => app.call('installPlugin', { source })
  await expect(install('--upload-pack=x')).rejects.toThrow('neither the full path')
  await expect(install(`${pathToFileURL(app.world.root)}/none.git`)).rejects.toThrow('could not be fetched')
  await expect(install(folderOf(app, 'empty', { 'README.md': 'x' }))).rejects.toThrow('nothing to install')
  await expect(app.call('removePlugin', { name: '..' })).rejects.toThrow('no plugin')
  await expect(app.call('removePlugin', { name: 'delegation' })).rejects.toThrow('built in')
  expect(installed(app)).toEqual([])

  const climber = folderOf(app, 'climber', { 'plugin.json': '{"name":"../../out"}', 'SKILL.md': skillFile('lone') })
  expect((await install(climber)).installed).toEqual(['out'])
  symlinkSync(climber, join(app.world.home, 'plugins/zlinked'))
  await app.call('removePlugin', { name: 'out' })
  expect([installed(app), existsSync(join(climber, 'SKILL.md'))]).toEqual([['out'], true])
})
