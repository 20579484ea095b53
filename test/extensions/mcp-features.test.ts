import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect, test } from 'vitest'
import { writeFiles } from '../support/world'
import { NODE_ENV, stage, steps } from './stage'

const SERVER = fileURLToPath(new URL('./rich-server.mjs', import.meta.url))
const rich = (era, tools = 2, env = {}) => ({
  command: process.execPath,
  args: [SERVER, era, String(tools)],
  env: { ...NODE_ENV, ...env },
})

test.each(['old', 'new'])('a server of the %s revision gives instructions and resources, and asks', async (era) => {
  const app = await stage({ config: { mcp: { m: rich(era) } } })
  const run = await app.start(
    steps(
      ['mcp__m__list_resources'],
      ['mcp__m__read_resource', { uri: 'note://plan' }],
      ['mcp__m__refund_invoice', { ids: '[1, "2"]', note: '[3]' }],
      ['mcp__m__book'],
      ['mcp__m__book'],
    ),
  )
  expect(await app.servers()).toMatchObject([{ error: undefined, leftOut: [] }])
  let last = null
  const reply = async (answer) => {
    last = await app.untilTree(run, ({ requests }) => requests.find(({ id }) => id !== last?.id))
    await app.answer(last, answer)
    return last.ask
  }
  expect((await reply({ kind: 'text', text: 'none' })).question).toContain('"m" asks: Which seats?')
  expect((await reply({ kind: 'text', text: '2' })).question).toContain('does not fit')
  expect((await reply({ kind: 'text', text: 'Back' })).options).toEqual(['front', 'back', 'Leave empty'])
  await reply({ kind: 'deny' })
  await app.settled(run)
  expect((await app.results(run)).map(({ text }) => text)).toEqual([
    'note://plan · Plan',
    '[note://plan]\nRow F is best.',
    '{"name":"refund_invoice","input":{"ids":[1,2],"note":"[3]"}}',
    '{"action":"accept","content":{"seats":2,"row":"back"}}',
    '{"action":"decline"}',
  ])
  expect(app.world.server.requests[0].system).toContain('Book before noon.')
})

test("a server's prompt is a slash command", async () => {
  const app = await stage({ config: { mcp: { m: rich('new') } } })
  expect(await app.call('promptCommands', { project: app.world.project })).toMatchObject([
    { name: 'mcp__m__plan', source: 'mcp', argument: { hint: 'day [why]' } },
  ])
  await expect(app.start('/mcp__m__plan')).rejects.toThrow('Give a value for day')
  await app.settled(await app.start('/m:plan "next Friday" a late show'))
  expect(app.world.server.requests[0].messages.at(-1).text).toContain('{"day":"next Friday","why":"a late show"}')
})

test("an editor's 200 tools are searched for, add little to a request, and stay under the rules", async () => {
  const app = await stage({ config: { permission: { mcp__m__tool_7: 'deny' } } })
  const { requests } = app.world.server
  await app.play([])
  await app.call('addEditorServers', { project: app.world.project, servers: { m: rich('old', 200) } })
  const [found, called, denied, garbled] = await app.play([
    ['mcp_search', { query: 'refund invoices' }],
    ['mcp_call', { tool: 'mcp__m__tool_197', arguments: '{"ids":[4]}' }],
    ['mcp_call', { tool: 'mcp__m__tool_7', arguments: {} }],
    ['mcp_call', { tool: 'bash', arguments: '{}' }],
  ])
  expect(JSON.stringify(requests[1].body).length - JSON.stringify(requests[0].body).length).toBeLessThan(2000)
  expect(found.text).toMatch(/^mcp__m__refund_invoice\n.*\n.*"ids"/)
  expect(called).toMatchObject({ tool: 'mcp_call', text: '{"name":"tool_197","input":{"ids":[4]}}' })
  expect(denied.text).toContain('"deny"')
  expect(garbled.isError).toBe(true)
})

test("a plugin's server gets its data folder and options, and a missing option is named", async () => {
  const app = await stage({ config: { pluginOptions: { kit: { team: 'blue' } } } })
  const data = join(app.world.home, 'plugin-data', 'kit')
  const variable = (name) => `\${${name}}`
  const GIVEN = ['CLAUDE_PLUGIN_DATA', 'user_config.team', 'user_config.size'].map(variable).join(' ')
  const manifest = {
    userConfig: { size: { default: 3 }, token: { required: true } },
    mcpServers: { m: rich('old', 2, { GIVEN }), needy: rich('old', 2, { GIVEN: variable('user_config.token') }) },
  }
  writeFiles(app.world.home, { 'plugins/kit/plugin.json': JSON.stringify(manifest) })
  const [{ text }] = await app.play([['mcp__m__refund_invoice']])
  expect(JSON.parse(text).given).toBe(`${data} blue 3`)
  expect(existsSync(data)).toBe(true)
  expect((await app.servers())[1].error).toContain('pluginOptions.kit.token')
})
